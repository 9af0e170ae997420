"""These modules turn a sound file into blocks of samples, and check their quality."""
