// Makes a second executable of the scenarios, whose globals are large and never touched.
char large_globals[256 << 20];
