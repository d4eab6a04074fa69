# The engine interface and the recorder.
