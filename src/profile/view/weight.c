#include "profile/view/weight.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct quantity weight_number(double weight)
{
    struct quantity out;
    if (weight >= 1e18 || (weight > 0 && weight < 0.001)) {
        snprintf(out.text, sizeof out.text, "%.3g", weight);
        return out;
    }
    snprintf(out.text, sizeof out.text, "%.*f", weight == floor(weight) ? 0 : 3, weight);
    if (strchr(out.text, '.')) {
        size_t length = strlen(out.text);
        while (out.text[length - 1] == '0')
            length--;
        out.text[length - (out.text[length - 1] == '.')] = '\0';
    }
    return out;
}

struct quantity weight_text(enum weight_unit unit, double weight)
{
    if (unit == UNIT_MICROSECONDS)
        return text_duration(weight / 1e6);
    struct quantity out = weight_number(weight);
    size_t length = strlen(out.text);
    snprintf(out.text + length, sizeof out.text - length, " %s%s",
             unit == UNIT_SAMPLES ? "sample" : "event", weight == 1 ? "" : "s");
    return out;
}
