/* Mounts a FUSE file system that is slow to read, write, sync and grow any file, and to look up
 * "slow_name". Then it runs a command, and ends with it. Use it in a mount namespace of its own.
 * Usage: slow_files FOLDER MILLISECONDS COMMAND... */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "target.h"

enum {
    SERVERS = 16,
    FILE_SIZE = 4096,
    HOUR = 3600,
};

static int device, delay;
static _Atomic uint64_t last_node = FUSE_ROOT_ID;

static void reply(const struct fuse_in_header *request, int error, const void *body, size_t size)
{
    struct fuse_out_header header = {(uint32_t)(sizeof header + size), -error, request->unique};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)(uintptr_t)body, size}};
    if (writev(device, parts, 2) < 0 && errno != ENOENT)
        perror("slow_files");
}

#define REPLY(type, ...) reply(request, 0, &(struct type){__VA_ARGS__}, sizeof(struct type))

static struct fuse_attr attributes(uint64_t node)
{
    uint32_t type = node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG;
    return (struct fuse_attr){.ino = node, .size = FILE_SIZE, .mode = type | 0777, .nlink = 1};
}

static void take_time(void)
{
    nanosleep(&(struct timespec){delay / 1000, delay % 1000 * 1000000L}, NULL);
}

/* The file "read" bypasses the page cache, so that each read of it waits. */
static _Atomic uint64_t uncached_node;

static void look_up(const struct fuse_in_header *request, const char *name)
{
    uint64_t node = ++last_node;
    if (strcmp(name, "read") == 0)
        uncached_node = node;
    if (strcmp(name, "slow_name") == 0) {
        take_time();
        reply(request, ENOENT, NULL, 0);
    } else {
        REPLY(fuse_entry_out, .nodeid = node, .entry_valid = HOUR, .attr_valid = HOUR,
              .attr = attributes(node));
    }
}

static void answer(const struct fuse_in_header *request, const void *body)
{
    static const char zeros[FILE_SIZE];
    uint32_t size = ((const struct fuse_read_in *)body)->size;
    switch (request->opcode) {
    case FUSE_INIT:
        REPLY(fuse_init_out, .major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION,
              .flags = FUSE_PARALLEL_DIROPS, .max_write = FILE_SIZE);
        break;
    case FUSE_LOOKUP:
        look_up(request, body);
        break;
    case FUSE_GETATTR:
        REPLY(fuse_attr_out, .attr_valid = HOUR, .attr = attributes(request->nodeid));
        break;
    case FUSE_OPEN:
        REPLY(fuse_open_out, .open_flags = request->nodeid == uncached_node ? FOPEN_DIRECT_IO : 0);
        break;
    case FUSE_READ:
        take_time();
        reply(request, 0, zeros, size < FILE_SIZE ? size : FILE_SIZE);
        break;
    case FUSE_WRITE:
        take_time();
        REPLY(fuse_write_out, .size = size);
        break;
    case FUSE_FSYNC:
    case FUSE_FALLOCATE:
        take_time();
        reply(request, 0, NULL, 0);
        break;
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
    case FUSE_INTERRUPT:
        break;
    default:
        reply(request, ENOSYS, NULL, 0);
    }
}

static void *serve(void *unused)
{
    struct {
        struct fuse_in_header header;
        uint64_t body[FUSE_MIN_READ_BUFFER / sizeof(uint64_t) * 2];
    } request;
    while (read(device, &request, sizeof request) > 0 || errno != ENODEV)
        answer(&request.header, request.body);
    return unused;
}

int main(int argc, char **argv)
{
    char options[128];
    if (argc < 4)
        return 2;
    delay = atoi(argv[2]);
    device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=%d,group_id=%d", device,
             getuid(), getgid());
    if (mount("slow_files", argv[1], "fuse", 0, options) != 0) {
        perror("slow_files");
        return 1;
    }
    pid_t command = getpid();
    if (fork() != 0) {
        execvp(argv[3], argv + 3);
        return 1;
    }
    for (int i = 0; i < SERVERS; i++)
        start_thread_named("server", serve, NULL);
    /* A command that waits for an answer cannot end, so its main thread is watched. */
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", command);
    for (int fd = open(path, O_RDONLY); pread(fd, text, sizeof text - 1, 0) > 0; usleep(20000))
        if (strstr(text, ") Z "))
            break;
    return 0;
}
