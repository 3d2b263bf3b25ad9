/* One datagram each way: the secret in, the descriptors out. With no connection to accept, a
 * stranger cannot hold the porter up and the porter needs no spare descriptor. */
#include "lane/shm/porter.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct socket_name {
    struct sockaddr_un name;
    socklen_t length;
};

union control {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(sizeof(struct weft_segment_files)) + CMSG_SPACE(sizeof(struct ucred))];
};

static struct socket_name socket_name_of(const struct weft_shm_address *address)
{
    struct socket_name name = {.name.sun_family = AF_UNIX};
    int length = snprintf(name.name.sun_path + 1, sizeof(name.name.sun_path) - 1,
                          "weft-%016" PRIx64, address->address);
    name.length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    return name;
}

static void answer(const struct weft_porter *porter, struct socket_name *visitor, bool admitted)
{
    union control control = {0};
    struct iovec verdict = {&admitted, sizeof(admitted)};
    struct msghdr message = {.msg_name = &visitor->name,
                             .msg_namelen = visitor->length,
                             .msg_iov = &verdict,
                             .msg_iovlen = 1};
    if (admitted) {
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(sizeof(porter->files));
        control.alignment.cmsg_len = CMSG_LEN(sizeof(porter->files));
        control.alignment.cmsg_level = SOL_SOCKET;
        control.alignment.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), &porter->files, sizeof(porter->files));
    }
    sendmsg(porter->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
    struct weft_porter *porter = argument;
    const uint64_t *secret = porter->address.secret;
    while (!atomic_load(&porter->stopping)) {
        uint64_t shown[2] = {0};
        struct socket_name visitor = {.length = sizeof(visitor.name)};
        if (recvfrom(porter->socket, shown, sizeof(shown), 0, (struct sockaddr *)&visitor.name,
                     &visitor.length) > 0) {
            answer(porter, &visitor, ((shown[0] ^ secret[0]) | (shown[1] ^ secret[1])) == 0);
        }
    }
    return NULL;
}

bool weft_porter_start(struct weft_porter *porter, struct weft_segment_files files,
                       struct weft_error *error)
{
    *porter = (struct weft_porter){.files = files};
    struct weft_shm_address *address = &porter->address;
    if (getentropy(&address->address, sizeof(address->address)) != 0 ||
        getentropy(address->secret, sizeof(address->secret)) != 0) {
        return weft_error_from_errno(error, "get random bytes");
    }
    address->place = weft_place_identity();
    struct socket_name name = socket_name_of(address);
    porter->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (porter->socket < 0 ||
        bind(porter->socket, (struct sockaddr *)&name.name, name.length) != 0) {
        weft_error_from_errno(error, "open a local socket");
    } else if (weft_thread_start(&porter->thread, "weft-porter", serve, porter, error)) {
        return true;
    }
    close(porter->socket);
    return false;
}

void weft_porter_stop(struct weft_porter *porter)
{
    atomic_store(&porter->stopping, true);
    shutdown(porter->socket, SHUT_RDWR);
    pthread_join(porter->thread, NULL);
    close(porter->socket);
}

static bool read_answer(int line, struct weft_segment_files *files, pid_t *process)
{
    union control control;
    bool admitted = false;
    struct iovec verdict = {&admitted, sizeof(admitted)};
    struct msghdr message = {.msg_iov = &verdict,
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = sizeof(control.bytes)};
    if (recvmsg(line, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0) {
        return false;
    }
    *files = (struct weft_segment_files){-1, -1};
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part != NULL;
         part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_type == SCM_RIGHTS) {
            memcpy(files, CMSG_DATA(part), weft_min(sizeof(*files), part->cmsg_len - CMSG_LEN(0)));
        } else if (part->cmsg_type == SCM_CREDENTIALS) {
            memcpy(process, CMSG_DATA(part) + offsetof(struct ucred, pid), sizeof(*process));
        }
    }
    if (files->doorbell >= 0) {
        return true;
    }
    close(files->memory);
    /* The kernel drops descriptors that do not fit under our limit. */
    errno = admitted ? EMFILE : EACCES;
    return false;
}

static enum weft_visit visit_from_errno(struct weft_error *error)
{
    if (errno == EAGAIN) {
        return WEFT_VISIT_PENDING;
    }
    if (errno == ECONNREFUSED || errno == ECONNRESET || errno == EPIPE) {
        weft_error_set(error, "it has already finished or died. Look for its own error.");
        return WEFT_VISIT_NOBODY_HOME;
    }
    weft_error_from_errno(error, "get its shared memory");
    return WEFT_VISIT_FAILED;
}

enum weft_visit weft_porter_ask(const struct weft_shm_address *address, int *line,
                                struct weft_error *error)
{
    /* SO_PASSCRED also makes `connect` give the socket an address to answer to. */
    const int yes = 1;
    struct socket_name name = socket_name_of(address);
    *line = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (*line >= 0 && setsockopt(*line, SOL_SOCKET, SO_PASSCRED, &yes, sizeof(yes)) == 0 &&
        connect(*line, (struct sockaddr *)&name.name, name.length) == 0 &&
        send(*line, address->secret, sizeof(address->secret), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) {
        return WEFT_VISIT_PENDING;
    }
    enum weft_visit visit = visit_from_errno(error);
    if (*line >= 0) {
        close(*line);
        *line = -1;
    }
    return visit;
}

enum weft_visit weft_porter_collect(int line, uint64_t patience, struct weft_segment_files *files,
                                    pid_t *process, struct weft_error *error)
{
    poll(&(struct pollfd){line, POLLIN, 0}, 1, (int)(patience / WEFT_MILLISECOND));
    return read_answer(line, files, process) ? WEFT_VISIT_ADMITTED : visit_from_errno(error);
}
