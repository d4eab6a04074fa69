/* The remote end of --via: records as a client on stdin and stdout asks, and sends it the files. */
#ifndef WALLPROF_VIA_SERVER_H
#define WALLPROF_VIA_SERVER_H

#define SERVER_OPTION "--serve"
/* Its first line is these two. The protocol changes when the packets do. */
#define SERVER_GREETING "wallprof-serves:"
#define SERVER_PROTOCOL "1"

/* Does what a command line says, and returns the exit status. It runs in a child process, so that
 * a stalled transport can never hold up the target. */
typedef int server_worker(int argc, char **argv);

/* Returns the exit status. If the transport breaks, the worker is interrupted. No file stays. */
int server_run(server_worker *work);

/* Where the worker keeps the samples while it names them, given its -o. If it dies meanwhile, that
 * file is sent as the profile. The caller frees the path. */
char *server_backup_path(const char *output);

#endif
