/**
 * The version of the rules by which events are counted, summarised and folded into a state. Raise it with any change
 * that reads a stored event differently, or that changes the shape of a stored state: all derived data is then rebuilt.
 */
export const rulesVersion = 4;
