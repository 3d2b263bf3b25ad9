/* See method.h. */
#include "lane/shm/bulk/method.h"

struct weft_method_choice weft_method_choose(struct weft_method_chooser *chooser, size_t length)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(length / (256 * WEFT_KIB) | 1);
    /* The first message after a burst probably begins the next burst. Copying it by the other
     * method would move the buffers to the wrong core's cache. */
    bool is_in_burst = chooser->open_gets != 0 || chooser->was_in_burst;
    chooser->was_in_burst = chooser->open_gets != 0;
    chooser->open_gets++;
    struct weft_tuner *tuner =
        &chooser->tuners[weft_min(bits / 2, WEFT_SIZE_RANGES - 1)][is_in_burst];
    return (struct weft_method_choice){tuner, weft_tuner_pick(tuner, &chooser->group)};
}

void weft_method_record(struct weft_method_chooser *chooser, struct weft_method_choice choice,
                        size_t length, uint64_t start, uint64_t end)
{
    /* A get that waited behind another is timed from that one's end. */
    uint64_t elapsed = end - weft_max(start, chooser->last_end);
    chooser->last_end = end;
    chooser->open_gets--;
    uint64_t cost = elapsed * WEFT_MIB / length;
    weft_tuner_record(choice.tuner, &chooser->group, choice.method,
                      weft_min(cost + 1, UINT32_MAX / 2));
}
