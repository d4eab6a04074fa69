/* -p and --remote: records a process that is running already. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/recording.h"
#include "cli/slowdown.h"

int command_record(const struct options *options, const struct record_options *record)
{
    struct recording recording = {.options = options, .record = *record};
    if (recording_prepare(&recording) && recording_open(&recording)) {
        if (!recording_sample(&recording))
            recording_explain_no_samples(&recording);
        recording_save(&recording);
    }
    recording_close(&recording);
    recording_show(&recording);
    int status = recording.failed
                     ? EXIT_FAILURE
                     : slowdown_status(options, recording.profile, recording.output.base);
    recording_free(&recording);
    return status;
}
