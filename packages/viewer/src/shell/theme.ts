const storageKey = "trajectory.theme";
const root = document.documentElement;

/** Until someone chooses, the page follows the system. */
export function applyTheme(): void {
  root.dataset.theme = localStorage.getItem(storageKey) ?? "system";
}

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(storageKey) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(storageKey);
  else localStorage.setItem(storageKey, next);
  applyTheme();
}
