# Options, and one file per thing that the program does.
