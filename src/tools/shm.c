/* Whether the shm lane can copy between processes here, and so which protocol each size takes. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lane/shm/bulk/cross_copy.h"
#include "tools/report.h"
#include "tools/sections.h"

/* A child has no more right to its parent's memory than one rank has to another's. */
static bool try_copy(enum weft_cross_direction direction, struct weft_error *error)
{
    static uint64_t word;
    weft_cross_copy_permit();
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        _exit(weft_cross_copy(parent, direction, &word, (uintptr_t)&word, sizeof(word)));
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        return weft_error_set(error, "could not start a process to try it: %s", strerror(errno));
    }
    return status == 0 ||
           weft_error_set(error,
                          "%s: %s. Look at kernel.yama.ptrace_scope and at the container's "
                          "seccomp profile",
                          direction == WEFT_CROSS_READ ? "process_vm_readv" : "process_vm_writev",
                          strerror(WIFEXITED(status) ? WEXITSTATUS(status) : EPERM));
}

void report_shm(const struct weft_settings *settings)
{
    static const struct report_column columns[] = {
        {"first", "From", 12}, {"last", "To", 12}, {"protocol", "Protocol", 0}, {0}};
    struct weft_error error = {"mtl_weft_cross_process_copy is off"};
    bool can_read = settings->cross_process_copy && try_copy(WEFT_CROSS_READ, &error);
    bool can_write = can_read && try_copy(WEFT_CROSS_WRITE, &error);
    const char *large = can_write  ? "rendezvous, copied by both ends or relayed"
                        : can_read ? "rendezvous, copied by the receiver or relayed"
                                   : "rendezvous through shared memory";

    report_section("shm", "The shm lane");
    report_field("cross_process_copy", "Cross-process copy", FLAG(can_read));
    report_field("problem", "Problem", can_write ? NOTHING : TEXT(error.text));
    report_table("ranges", columns);
    report_row((struct report_value[]){BYTES(0), BYTES(settings->shm_eager_limit),
                                       TEXT("eager, through shared memory")});
    report_row((struct report_value[]){BYTES(settings->shm_eager_limit + 1), NOTHING, TEXT(large)});
}
