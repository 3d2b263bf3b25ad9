/* Exchanging values with other processes through the launcher. */
#include "mtl/compat/launcher.h"

/* 4.1: the client of a PMI2 launcher has no lock of its own. */
static pthread_mutex_t looking_up = PTHREAD_MUTEX_INITIALIZER;

/* 5.0: with sessions MPI can start again, but other hosts go on answering with a key's first value.
 * So each later start also publishes under a numbered key. Only processes of the same job use that
 * one, since only they have the same count. It survives because the component is never unloaded. */
static unsigned start_count;

struct modex_key {
    char text[48];
};

static struct modex_key key_for(const char *name, bool is_for_own_job)
{
    struct modex_key key;
    if (is_for_own_job && start_count > 1) {
        snprintf(key.text, sizeof(key.text), "%s.start%u", name, start_count);
    } else {
        snprintf(key.text, sizeof(key.text), "%s", name);
    }
    return key;
}

void weft_modex_begin(void)
{
    start_count++;
}

static int publish(struct modex_key key, void *bytes, size_t length)
{
    int result = 0;
    OPAL_MODEX_SEND_STRING(result, WEFT_MODEX_SCOPE, key.text, bytes, length);
    return result;
}

int weft_modex_publish(const char *key, void *bytes, size_t length)
{
    int result = publish(key_for(key, false), bytes, length);
    return start_count > 1 && result == OPAL_SUCCESS ? publish(key_for(key, true), bytes, length)
                                                     : result;
}

void *weft_modex_look_up(opal_process_name_t process, const char *key, size_t *length)
{
    uint8_t *bytes = NULL;
    int result = 0;
    struct modex_key full_key = key_for(key, process.jobid == OMPI_PROC_MY_NAME->jobid);
    pthread_mutex_lock(&looking_up);
    OPAL_MODEX_RECV_STRING(result, full_key.text, &process, &bytes, length);
    pthread_mutex_unlock(&looking_up);
    return result == OPAL_SUCCESS ? bytes : NULL;
}

void *weft_late_look_up(const char *key, int seconds, size_t *length)
{
    pthread_mutex_lock(&looking_up);
    void *bytes = weft_name_service_look_up(key, seconds, length);
    pthread_mutex_unlock(&looking_up);
    return bytes;
}

/* 5.0: add_procs is given a count of zero for new processes, so all known ones are searched. */
bool weft_knows_remote_job(void)
{
    size_t count = 0;
    bool found = false;
    ompi_proc_t **processes = ompi_proc_all(&count);
    for (size_t index = 0; index < count; index++) {
        found |= processes[index]->super.proc_name.jobid != OMPI_PROC_MY_NAME->jobid &&
                 !OPAL_PROC_ON_LOCAL_NODE(processes[index]->super.proc_flags);
        OBJ_RELEASE(processes[index]);
    }
    free(processes);
    return found;
}
