#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "via/server.h"

/* Were one of the three closed, a file of ours would take its number and get the messages. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Notes which of them were ignored before, for a command to inherit. */
static void set_signal_actions(sigset_t *ignored)
{
    /* The first two come back as errors from write(), so that the samples can go elsewhere. With
     * the third ignored, no child would leave a status. */
    static const int numbers[] = {SIGPIPE, SIGXFSZ, SIGCHLD};
    sigemptyset(ignored);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], numbers[i] == SIGCHLD ? SIG_DFL : SIG_IGN) == SIG_IGN)
            sigaddset(ignored, numbers[i]);
}

/* What the remote end of --via does with the arguments that it is sent. */
static int record_for_client(int argc, char **argv)
{
    const struct options options = command_line_parse(argc, argv);
    struct record_options record = options.record;
    record.on_behalf = true;
    int status = command_record(&options, &record);
    options_free(&options);
    return status;
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    text_use_locale();
    sigset_t ignored;
    set_signal_actions(&ignored);
    if (argc == 2 && strcmp(argv[1], SERVER_OPTION) == 0)
        return server_run(record_for_client);

    const struct options options = command_line_parse(argc, argv);
    int status = options.input_count ? command_show(&options)
                 : options.command   ? command_run(&options, &ignored)
                 : options.via       ? command_via(&options)
                                     : command_record(&options, &options.record);
    options_free(&options);
    return status;
}
