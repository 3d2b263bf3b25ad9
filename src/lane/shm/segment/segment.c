/* Making and mapping a segment, and allocating its rings and reply slots. */
#include "lane/shm/segment/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool weft_segment_create(struct weft_segment_files *files, struct weft_error *error)
{
    files->doorbell = -1;
    files->memory = memfd_create("weft", MFD_CLOEXEC);
    /* Memory is reserved before use, so that a shortage is an error and not SIGBUS: here all but
     * the rings and reply slots, and each of those when it is taken. */
    if (files->memory < 0 || fchmod(files->memory, S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(files->memory, sizeof(struct weft_segment)) != 0 ||
        TEMP_FAILURE_RETRY(fallocate(files->memory, 0, 0, offsetof(struct weft_segment, rings))) !=
            0) {
        return weft_error_from_errno(error, "create shared memory");
    }
    files->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return files->doorbell >= 0 || weft_error_from_errno(error, "create a doorbell");
}

struct weft_segment *weft_segment_map(int memory, struct weft_error *error)
{
    void *address =
        mmap(NULL, sizeof(struct weft_segment), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (address == MAP_FAILED) {
        weft_error_from_errno(error, "map shared memory");
        return NULL;
    }
    return address;
}

void weft_segment_unmap(struct weft_segment *segment)
{
    if (segment != NULL) {
        munmap(segment, sizeof(*segment));
    }
}

/* EINVAL is a kernel before 5.14, or larger pages: the memory then comes as it is used. */
static bool reserve(void *address, size_t length)
{
    return madvise(address, length, MADV_POPULATE_WRITE) == 0 || errno == EINVAL;
}

int weft_segment_take_reply_slot(struct weft_segment *segment)
{
    uint32_t index = atomic_fetch_add(&segment->reply_slots_taken, 1);
    return index < WEFT_SEGMENT_REPLY_SLOTS &&
                   reserve(&segment->reply_slots[index], sizeof(struct weft_reply_slot))
               ? (int)index
               : -1;
}

int weft_segment_take_ring(struct weft_segment *segment)
{
    uint32_t taken = atomic_load_explicit(&segment->rings_taken, memory_order_relaxed);
    int ring = 0;
    do {
        ring = __builtin_ctz(~taken);
        if (ring >= WEFT_SEGMENT_RINGS) {
            return -1;
        }
    } while (!atomic_compare_exchange_weak_explicit(&segment->rings_taken, &taken,
                                                    taken | 1U << ring, memory_order_acquire,
                                                    memory_order_relaxed));
    if (!reserve(&segment->rings[ring], sizeof(struct weft_queue))) {
        weft_segment_return_ring(segment, ring);
        return -1;
    }
    return ring;
}

void weft_segment_return_ring(struct weft_segment *segment, int ring)
{
    atomic_fetch_and_explicit(&segment->rings_taken, ~(1U << ring), memory_order_release);
}

WEFT_OUT_OF_LINE void weft_segment_wake(struct weft_segment *segment, int doorbell)
{
    if (atomic_exchange(&segment->sleeping, 0) != 0) {
        eventfd_write(doorbell, 1);
    }
}
