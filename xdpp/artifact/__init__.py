"""The build directory, typed and versioned: all that the compiler tells the runtime."""
