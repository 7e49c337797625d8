/** The one place that states the program's version. */
export const VERSION = "0.1.0";
