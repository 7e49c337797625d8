const ROOT = `${import.meta.dirname}/..`;
const NOT_SOURCE = /^(\..*|dist|release|book|node_modules|tests)$/;

/** Every TypeScript file that is not a test, relative to the project's root. */
export function sourceFiles(dir = ""): string[] {
  return [...Deno.readDirSync(`${ROOT}/${dir}`)].flatMap(({ name, isDirectory }) => {
    if (isDirectory) return NOT_SOURCE.test(name) ? [] : sourceFiles(`${dir}${name}/`);
    return /\.tsx?$/.test(name) && !name.endsWith("_test.ts") ? [dir + name] : [];
  }).sort();
}
