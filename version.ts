/** The one place that states the program's version. */
export const VERSION = "1.0.0";
