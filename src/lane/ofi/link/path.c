/* Choices among a link's paths. */
#include "lane/ofi/link/path.h"

struct weft_ofi_path *weft_ofi_path_set_find(const struct weft_ofi_path_set *paths, int local,
                                             int remote)
{
    for (int index = 0; index < paths->count; index++) {
        struct weft_ofi_path *path = paths->all[index];
        if (path->remote == remote && path->rail->index == local) {
            return path;
        }
    }
    return NULL;
}

bool weft_ofi_path_set_has_other(const struct weft_ofi_path_set *paths,
                                 const struct weft_ofi_path *path, bool must_be_proven)
{
    for (int index = 0; index < paths->count; index++) {
        const struct weft_ofi_path *other = paths->all[index];
        bool is_proven = other->state == WEFT_OFI_ANSWERED || other->health.checks_answered != 0;
        if (other != path && other->state != WEFT_OFI_LEFT_OUT && (is_proven || !must_be_proven)) {
            return true;
        }
    }
    return false;
}

/* The best path that has answered becomes the preferred one, and spares are no longer tried. */
WEFT_OUT_OF_LINE void weft_ofi_path_set_note_answer(struct weft_ofi_path_set *paths,
                                                    struct weft_ofi_path *path)
{
    path->state = WEFT_OFI_ANSWERED;
    paths->has_answered = true;
    for (int index = paths->count - 1; index >= 0; index--) {
        struct weft_ofi_path *other = paths->all[index];
        if (other->state == WEFT_OFI_ANSWERED && !paths->prefers_by_rate) {
            paths->preferred = other;
        } else if (other->state == WEFT_OFI_CONNECTING && other->is_spare) {
            other->state = WEFT_OFI_UNTRIED;
            other->controls.due = 0;
        }
    }
}

void weft_ofi_path_set_prefer(struct weft_ofi_path_set *paths, struct weft_ofi_path *fastest)
{
    paths->preferred = fastest;
    paths->prefers_by_rate = true;
}

/* One move at a time, so that the search for lost data knows which path a late frame may be on. */
void weft_ofi_path_set_migrate(struct weft_ofi_path_set *paths)
{
    if (paths->former != NULL &&
        !weft_ofi_is_before(paths->former->health.acknowledged, paths->former_mark)) {
        paths->former = NULL;
    }
    if (paths->preferred != paths->packet_path && paths->former == NULL) {
        paths->former = paths->packet_path;
        paths->former_mark = paths->former != NULL ? paths->former->health.sent : 0;
        paths->packet_path = paths->preferred;
    }
}

/* The interval is for the peer as a whole, so until one of its paths answers they take turns. */
void weft_ofi_path_set_schedule_retry(struct weft_ofi_path_set *paths, struct weft_ofi_path *path,
                                      uint64_t now, uint64_t least_interval)
{
    uint64_t turns = 1;
    for (int index = 0; index < paths->count && !paths->has_answered; index++) {
        struct weft_ofi_path *other = paths->all[index];
        if (other != path && other->state == WEFT_OFI_CONNECTING) {
            other->retry.at = weft_max(other->retry.at, now + least_interval);
            turns++;
        }
    }
    weft_ofi_retry_schedule(&path->retry, now, least_interval * turns);
}
