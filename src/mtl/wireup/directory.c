/* Finding peers: cards go through Open MPI's modex, and each process's peer is cached in it. */
#include "mtl/compat/noticeboard.h"
#include "mtl/instance.h"

/* The peer is loading libfabric at about the same time as we are. */
#define SECONDS_FOR_SECOND_CARD 120

/* With no version in it, so that another Weft's card is found and refused with the reason. */
static char modex_key[] = "weft.card";

/* How often Weft has started in this process, and so in the others of its job: with Sessions, MPI
 * can start again. The component is linked so that it is never unloaded, and this lasts. */
static unsigned start_count;

static uint64_t name_for(opal_process_name_t process)
{
    return (uint64_t)process.jobid << 32 | process.vpid;
}

uint64_t weft_name_of(const ompi_proc_t *process)
{
    return name_for(process->super.proc_name);
}

struct card_key {
    char text[48];
};

static struct card_key second_card_key(uint64_t name)
{
    struct card_key key;
    snprintf(key.text, sizeof(key.text), "%s.%llx", modex_key, (unsigned long long)name);
    return key;
}

/* Other hosts go on answering with what a key first held, so each later start takes a new one. */
static struct card_key first_card_key(bool is_for_own_job)
{
    struct card_key key;
    if (is_for_own_job && start_count > 1) {
        snprintf(key.text, sizeof(key.text), "%s.start%u", modex_key, start_count);
    } else {
        snprintf(key.text, sizeof(key.text), "%s", modex_key);
    }
    return key;
}

static int publish_first_card(void *bytes, size_t length)
{
    int result = 0;
    OPAL_MODEX_SEND_STRING(result, WEFT_MODEX_SCOPE, modex_key, bytes, length);
    if (++start_count > 1 && result == OPAL_SUCCESS) {
        struct card_key key = first_card_key(true);
        OPAL_MODEX_SEND_STRING(result, WEFT_MODEX_SCOPE, key.text, bytes, length);
    }
    return result;
}

bool weft_directory_publish(enum weft_card_edition edition, struct weft_error *error)
{
    struct weft_card card;
    size_t length = 0;
    weft_engine_describe(weft.driver.engine, &card);
    void *bytes = weft_card_encode(&card, &length);
    if (bytes == NULL) {
        return weft_error_from_errno(error, "publish this process's addresses");
    }
    int result = 0;
    if (edition == WEFT_FIRST_CARD) {
        result = publish_first_card(bytes, length);
    } else {
        result =
            weft_notice_post(second_card_key(weft_name_of(ompi_proc_local())).text, bytes, length);
    }
    free(bytes);
    return result == OPAL_SUCCESS ||
           weft_error_set(error,
                          "the launcher refused this process's addresses (error %d). Start the job "
                          "with Open MPI's own mpirun.",
                          result);
}

/* Labels end in " on HOST", and a long one is cut short. */
static bool is_on_this_host(const char *label)
{
    const char *host = strstr(label, " on ");
    char here[WEFT_LABEL_SIZE];
    snprintf(here, sizeof(here), "%.*s on %s", host != NULL ? (int)(host - label) : 0, label,
             ompi_process_info.nodename);
    return strcmp(here, label) == 0;
}

/* Whether the process had no network at first, and must have opened it since to meet us. */
static bool has_second_card(opal_process_name_t process, const void *bytes, size_t length)
{
    struct weft_card card;
    struct weft_error unused;
    return process.jobid != OMPI_PROC_MY_NAME->jobid && weft.lanes[WEFT_LANE_OFI] != NULL &&
           weft_card_decode(&card, bytes, length, &unused) &&
           card.lanes[WEFT_LANE_OFI].length == 0 && !is_on_this_host(card.label);
}

uint64_t weft_directory_name_of(void *communicator, int32_t rank)
{
    return name_for(
        ompi_group_get_proc_name(((ompi_communicator_t *)communicator)->c_remote_group, rank));
}

/* Returns bytes for the caller to free, or NULL. */
static void *fetch_card(opal_process_name_t process, size_t *length)
{
    uint8_t *bytes = NULL;
    int result = 0;
    struct card_key key = first_card_key(process.jobid == OMPI_PROC_MY_NAME->jobid);
    OPAL_MODEX_RECV_STRING(result, key.text, &process, &bytes, length);
    if (result != OPAL_SUCCESS || bytes == NULL) {
        return NULL;
    }
    void *second = has_second_card(process, bytes, *length)
                       ? weft_notice_await(second_card_key(name_for(process)).text,
                                           SECONDS_FOR_SECOND_CARD, length)
                       : NULL;
    if (second == NULL) {
        return bytes;
    }
    free(bytes);
    return second;
}

static bool needs_card(const ompi_proc_t *process)
{
    weft_driver_enter(&weft.driver);
    bool is_known = weft_engine_find_peer(weft.driver.engine, weft_name_of(process)) != NULL;
    weft_driver_leave_unchanged(&weft.driver);
    return !is_known && process != ompi_proc_local();
}

/* The look-up can block, so it happens outside the engine's lock, and only for a send. */
WEFT_OUT_OF_LINE struct weft_peer *weft_directory_resolve(ompi_proc_t *process)
{
    /* The client of a PMI2 launcher has no lock of its own. */
    static pthread_mutex_t looking_up = PTHREAD_MUTEX_INITIALIZER;
    struct weft_listing listing = {
        .name = weft_name_of(process),
        .is_local = OPAL_PROC_ON_LOCAL_NODE(process->super.proc_flags),
        .problem = "it has published no Weft address. Install Weft on every host, and start every "
                   "process with --mca mtl weft."};
    void *card = NULL;
    if (needs_card(process)) {
        pthread_mutex_lock(&looking_up);
        card = fetch_card(process->super.proc_name, &listing.card_length);
        pthread_mutex_unlock(&looking_up);
    }
    listing.card = card;
    struct weft_peer *peer = weft_driver_peer(&weft.driver, &listing);
    free(card);
    __atomic_store_n(&process->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL], peer, __ATOMIC_RELEASE);
    return peer;
}
