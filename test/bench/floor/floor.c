/* The least that anything on libfabric's TCP provider can cost. Preloaded into the benchmark
 * program on two ranks, it turns MPI_Send and MPI_Recv of bytes into the provider's own calls on
 * the program's buffers: no header, copy, matching, lock or wait object. */
#include <mpi.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first link of test/hosts. */
#define INTERFACE "rail0"

static struct fid_ep *endpoint;
static struct fid_cq *queue;
static fi_addr_t peer;
static size_t inject_size;

static void require(ssize_t result, const char *call)
{
    if (result < 0) {
        (void)fprintf(stderr, "weft-bench: %s: %s\n", call, fi_strerror((int)-result));
        _Exit(EXIT_FAILURE);
    }
}

static struct fi_info *find_provider(void)
{
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *found = NULL;

    hints->caps = FI_MSG;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->name = strdup(INTERFACE);
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    require(fi_getinfo(fi_version(), NULL, NULL, 0, hints, &found), "fi_getinfo");
    fi_freeinfo(hints);
    for (; found != NULL; found = found->next) {
        const char *name = found->fabric_attr->prov_name;

        if (strcmp(name, "net") == 0 || strcmp(name, "tcp") == 0) {
            return found;
        }
    }
    require(-FI_ENODATA, "fi_getinfo");
    return NULL;
}

static struct fid_av *open_endpoint(struct fi_info *info)
{
    struct fid_fabric *fabric = NULL;
    struct fid_domain *domain = NULL;
    struct fid_av *addresses = NULL;

    require(fi_fabric(info->fabric_attr, &fabric, NULL), "fi_fabric");
    require(fi_domain(fabric, info, &domain, NULL), "fi_domain");
    require(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_CONTEXT}, &queue, NULL),
            "fi_cq_open");
    require(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &addresses, NULL),
            "fi_av_open");
    require(fi_endpoint(domain, info, &endpoint, NULL), "fi_endpoint");
    require(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    require(fi_ep_bind(endpoint, &addresses->fid, 0), "fi_ep_bind");
    require(fi_enable(endpoint), "fi_enable");
    inject_size = info->tx_attr->inject_size;
    return addresses;
}

static void meet_peer(struct fid_av *addresses)
{
    char name[FI_NAME_MAX] = {0};
    size_t length = sizeof(name);
    int rank = 0;

    require(fi_getname(&endpoint->fid, name, &length), "fi_getname");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Sendrecv_replace(name, sizeof(name), MPI_BYTE, !rank, 0, !rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    require(fi_av_insert(addresses, name, 1, &peer, 0, NULL), "fi_av_insert");
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    int result = PMPI_Init_thread(argc, argv, required, provided);

    meet_peer(open_endpoint(find_provider()));
    return result;
}

/* Returns whether an operation ended. Only one is ever open. */
static int poll_queue(void)
{
    struct fi_cq_entry entry;
    ssize_t count = fi_cq_read(queue, &entry, 1);

    require(count == -FI_EAGAIN ? 0 : count, "fi_cq_read");
    return count == 1;
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    size_t length = (size_t)count;
    ssize_t result = 0;

    (void)datatype, (void)dest, (void)tag, (void)comm;
    while ((result = length <= inject_size
                         ? fi_inject(endpoint, buf, length, peer)
                         : fi_send(endpoint, buf, length, NULL, peer, NULL)) == -FI_EAGAIN) {
        poll_queue();
    }
    require(result, "fi_send");
    while (length > inject_size && !poll_queue()) {
    }
    return MPI_SUCCESS;
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    (void)datatype, (void)source, (void)tag, (void)comm, (void)status;
    require(fi_recv(endpoint, buf, (size_t)count, NULL, FI_ADDR_UNSPEC, NULL), "fi_recv");
    while (!poll_queue()) {
    }
    return MPI_SUCCESS;
}
