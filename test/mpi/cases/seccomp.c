/* A container's seccomp profile denies cross-process copy. A filter lasts, so one case a job. */
#include "../harness/transfer.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void deny(unsigned system_call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, system_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = COUNT_OF(steps), .filter = steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
}

static void deny_both(void)
{
    deny(SYS_process_vm_readv);
    deny(SYS_process_vm_writev);
}

static void transfer_large_messages(void)
{
    for (size_t size = 200 * KIB + 1; size < 4 * MIB; size *= 4)
        for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++)
            transfer_around_ring((struct transfer){.elements = size, .arrival = arrival});
}

PREPARED_TEST_CASE(from_the_start, 2, WEFT_ONLY, deny_both)
{
    transfer_large_messages();
    CHECK_EQUAL(read_counter("cross_process_bytes"), 0);
}

/* Takes one permission after another from one rank after another, with messages in flight. */
TEST_CASE(in_mid_run, 2, WEFT_ONLY)
{
    transfer_large_messages();
    unsigned long long copied = read_counter("cross_process_bytes");
    MPI_Allreduce(MPI_IN_PLACE, &copied, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, job.comm);
    CHECK(copied > 0);
    for (int step = 0; step < 2 * job.size; step++) {
        struct operation operations[] = {start_send(4 * MIB, step, job.next, 0),
                                         start_send(MIB, step, job.next, 0),
                                         start_receive(4 * MIB, step, job.previous, 0),
                                         start_receive(MIB, step, job.previous, 0)};
        if (job.rank == step / 2)
            deny((step + job.rank) % 2 ? SYS_process_vm_writev : SYS_process_vm_readv);
        finish_all(operations, COUNT_OF(operations));
        transfer_large_messages();
    }
}
