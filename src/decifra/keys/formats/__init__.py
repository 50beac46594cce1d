"""Key file formats: one module with a reader and a writer for each."""
