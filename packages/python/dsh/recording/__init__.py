"""The recorder: events leave the agent at once, and reach the server in order."""
