export type { TrajectoryConfig, TrajectoryProps } from "./props.ts";
export { Trajectory } from "./trajectory.ts";
