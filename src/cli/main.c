#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"

/* Were one of the three closed, a file of ours would take its number and get the messages. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    /* Only the character set: numbers must read and print the same everywhere. */
    setlocale(LC_CTYPE, "");
    /* Both come back as errors from write(), so that the samples can go elsewhere. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct options options;
    options_parse(&options, argc, argv);
    int status = options.input_count ? command_show(&options) : command_record(&options);
    options_free(&options);
    return status;
}
