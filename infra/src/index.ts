export { Trajectory, type TrajectoryProps } from "./trajectory.ts";
