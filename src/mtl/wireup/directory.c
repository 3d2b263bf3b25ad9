/* Addresses go through Open MPI's modex while a job starts. A job on one host starts without the
 * network, and opens it only if spawn or connect brings a peer on another host. The modex has
 * closed by then, so those late addresses go through the launcher's name service. */
#include "mtl/wireup/directory.h"

#include "mtl/compat/launcher.h"

/* It never changes, so that another version's addresses are found, and refused with the reason. */
#define ADDRESS_KEY "weft.card"
/* Published only by a process that starts without the network. */
#define HOST_KEY "weft.host"

/* The peer loads libfabric at about the same time as we do, and that can be slow. */
#define SECONDS_FOR_LATE_ADDRESS 120

static atomic_bool has_network;

static uint64_t name_for(opal_process_name_t process)
{
    return (uint64_t)process.jobid << 32 | process.vpid;
}

uint64_t weft_name_of(const ompi_proc_t *process)
{
    return name_for(process->super.proc_name);
}

uint64_t weft_directory_name_of(void *communicator, int32_t rank)
{
    return name_for(
        ompi_group_get_proc_name(((ompi_communicator_t *)communicator)->c_remote_group, rank));
}

struct late_key {
    char text[48];
};

static struct late_key late_key_of(uint64_t name)
{
    struct late_key key;
    snprintf(key.text, sizeof(key.text), ADDRESS_KEY ".%llx", (unsigned long long)name);
    return key;
}

static int publish_in_modex(void *bytes, size_t length)
{
    char *host = ompi_process_info.nodename;
    weft_modex_begin();
    int result = weft_modex_publish(ADDRESS_KEY, bytes, length);
    return result != OPAL_SUCCESS || has_network ? result
                                                 : weft_modex_publish(HOST_KEY, host, strlen(host));
}

static int publish_in_name_service(void *bytes, size_t length)
{
    return weft_name_service_publish(late_key_of(weft.name).text, bytes, length);
}

static bool publish_with(int (*publish)(void *bytes, size_t length), struct weft_error *error)
{
    struct weft_address address;
    size_t length = 0;
    weft_engine_describe(weft.driver.engine, &address);
    has_network = address.lanes[WEFT_LANE_OFI].length != 0;
    void *bytes = weft_address_encode(&address, &length);
    if (bytes == NULL) {
        return weft_error_from_errno(error, "publish this process's addresses");
    }
    int result = publish(bytes, length);
    free(bytes);
    return result == OPAL_SUCCESS ||
           weft_error_set(error,
                          "the launcher refused this process's addresses (error %d). Start the job "
                          "with Open MPI's own mpirun.",
                          result);
}

bool weft_directory_publish(struct weft_error *error)
{
    return publish_with(publish_in_modex, error);
}

bool weft_directory_publish_late(struct weft_error *error)
{
    return publish_with(publish_in_name_service, error);
}

static bool is_on_this_host(opal_process_name_t process)
{
    const char *here = ompi_process_info.nodename;
    size_t length = 0;
    char *host = weft_modex_look_up(process, HOST_KEY, &length);
    bool is_here = host != NULL && length == strlen(here) && memcmp(host, here, length) == 0;
    free(host);
    return is_here;
}

/* Whether the process started without the network, and must have opened it since to reach us. */
static bool has_late_address(opal_process_name_t process, const void *bytes, size_t length)
{
    struct weft_address address;
    struct weft_error unused;
    return process.jobid != OMPI_PROC_MY_NAME->jobid && has_network &&
           weft_address_decode(&address, bytes, length, &unused) &&
           address.lanes[WEFT_LANE_OFI].length == 0 && !is_on_this_host(process);
}

/* Returns bytes for the caller to free, or NULL. */
static void *look_up_address(opal_process_name_t process, size_t *length)
{
    void *first = weft_modex_look_up(process, ADDRESS_KEY, length);
    if (first == NULL || !has_late_address(process, first, *length)) {
        return first;
    }
    void *late =
        weft_late_look_up(late_key_of(name_for(process)).text, SECONDS_FOR_LATE_ADDRESS, length);
    if (late == NULL) {
        return first;
    }
    free(first);
    return late;
}

static bool needs_address(const ompi_proc_t *process)
{
    weft_driver_enter(&weft.driver);
    bool is_known = weft_engine_find_peer(weft.driver.engine, weft_name_of(process)) != NULL;
    weft_driver_leave_unchanged(&weft.driver);
    return !is_known && process != ompi_proc_local();
}

/* The look-up can block, so it happens outside the engine's lock, and only for a send. */
WEFT_OUT_OF_LINE struct weft_peer *weft_directory_resolve(ompi_proc_t *process)
{
    struct weft_listing listing = {
        .name = weft_name_of(process),
        .is_local = OPAL_PROC_ON_LOCAL_NODE(process->super.proc_flags),
        .problem = "it has published no Weft address. Install Weft on every host, and start every "
                   "process with --mca mtl weft."};
    void *address = needs_address(process)
                        ? look_up_address(process->super.proc_name, &listing.address_length)
                        : NULL;
    listing.address = address;
    struct weft_peer *peer = weft_driver_peer(&weft.driver, &listing);
    free(address);
    __atomic_store_n(&process->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL], peer, __ATOMIC_RELEASE);
    return peer;
}

void weft_directory_forget(ompi_proc_t *process)
{
    process->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL] = NULL;
}
