import type { VNode } from "preact";

const circle = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const shield = "M12 3l8 3v6c0 4.5-3.3 7.8-8 9-4.7-1.2-8-4.5-8-9V6z";
const sheet = "M6 3h8l5 5v13H6zM14 3v5h5";

/** Strokes on a 24-unit grid. */
const paths = {
  logo: "M4 19c7 0 4-14 12-14h4M17 2l3 3-3 3M11 13c2 3 4 4 9 4",
  user: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 21c0-4 3-6 7-6s7 2 7 6",
  agent: "M12 3l2.3 6.7L21 12l-6.7 2.3L12 21l-2.3-6.7L3 12l6.7-2.3z",
  thinking: "M9 21h6M9 17c0-3-3-4-3-8a6 6 0 0 1 12 0c0 4-3 5-3 8z",
  tool: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  terminal: "M5 7l5 5-5 5M13 18h6",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  file: sheet,
  report: `${sheet}M9 13h7M9 17h5`,
  result: "M5 5v9h14M15 10l4 4-4 4",
  shield,
  sealed: `${shield}M8.5 12l2.5 2.5 4.5-5`,
  alert: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  fork: "M7 21V3M7 15c0-5 10-2 10-9M14 7l3-3 3 3",
  restore: "M4 4v5h5M4.5 9A8.2 8.2 0 1 1 4 14",
  flag: "M5 21V4h14l-3 4.5 3 4.5H5",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M13 4v6M11 14v6",
  dot: "M12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6z",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  filter: "M4 6h16M7 12h10M10 18h4",
  down: "M6 9l6 6 6-6",
  unfold: "M8 9l4-4 4 4M8 15l4 4 4-4",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 13l4.5 4.5L19 7",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  link: "M9 15l6-6M11 7l2-2a4.2 4.2 0 0 1 6 6l-2 2M13 17l-2 2a4.2 4.2 0 0 1-6-6l2-2",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.5M4 12h.5M4 18h.5",
  columns: "M4 5h16v14H4zM12 5v14",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  key: "M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11 13l9-9M16 8l3 3",
  live: "M3 12h4l3-7 4 14 3-7h4",
  theme: `${circle}M12 3v18M12 8l5-3M12 13l8-5M12 18l9-6`,
  help: `${circle}M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8M12 16.5v.1`,
  clock: `${circle}M12 7v5l3 2`,
  eye: "M2 12s4-7 10-7 10 7 10 7-4 7-10 7S2 12 2 12zM12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6z",
  up: "M6 15l6-6 6 6",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
} as const;

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
