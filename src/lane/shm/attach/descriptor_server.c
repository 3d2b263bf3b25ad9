/* The protocol is one datagram each way: the secret in, the descriptors out. With no connection to
 * accept, a client cannot stall the server, and the server needs no spare file descriptor. */
#include "lane/shm/attach/descriptor_server.h"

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
                          "weft-%016" PRIx64, address->socket_id);
    name.length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    return name;
}

static void answer(const struct weft_descriptor_server *server, struct socket_name *client,
                   bool granted)
{
    union control control = {0};
    struct iovec body = {&granted, sizeof(granted)};
    struct msghdr message = {.msg_name = &client->name,
                             .msg_namelen = client->length,
                             .msg_iov = &body,
                             .msg_iovlen = 1};
    if (granted) {
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(sizeof(server->files));
        control.alignment.cmsg_len = CMSG_LEN(sizeof(server->files));
        control.alignment.cmsg_level = SOL_SOCKET;
        control.alignment.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), &server->files, sizeof(server->files));
    }
    sendmsg(server->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
    struct weft_descriptor_server *server = argument;
    const uint64_t *secret = server->address.secret;
    while (!atomic_load(&server->stopping)) {
        uint64_t given[2] = {0};
        struct socket_name client = {.length = sizeof(client.name)};
        if (recvfrom(server->socket, given, sizeof(given), 0, (struct sockaddr *)&client.name,
                     &client.length) > 0) {
            answer(server, &client, ((given[0] ^ secret[0]) | (given[1] ^ secret[1])) == 0);
        }
    }
    return NULL;
}

bool weft_descriptor_server_start(struct weft_descriptor_server *server,
                                  struct weft_segment_files files, struct weft_error *error)
{
    *server = (struct weft_descriptor_server){.files = files};
    struct weft_shm_address *address = &server->address;
    if (getentropy(&address->socket_id, sizeof(address->socket_id)) != 0 ||
        getentropy(address->secret, sizeof(address->secret)) != 0) {
        return weft_error_from_errno(error, "get random bytes");
    }
    address->place = weft_place_identity();
    struct socket_name name = socket_name_of(address);
    server->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (server->socket < 0 ||
        bind(server->socket, (struct sockaddr *)&name.name, name.length) != 0) {
        weft_error_from_errno(error, "open a local socket");
    } else if (weft_thread_start(&server->thread, "weft-fd-server", serve, server, error)) {
        return true;
    }
    close(server->socket);
    return false;
}

void weft_descriptor_server_stop(struct weft_descriptor_server *server)
{
    atomic_store(&server->stopping, true);
    shutdown(server->socket, SHUT_RDWR);
    pthread_join(server->thread, NULL);
    close(server->socket);
}

static bool read_answer(int client, struct weft_segment_files *files, pid_t *process)
{
    union control control;
    bool granted = false;
    struct iovec body = {&granted, sizeof(granted)};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = sizeof(control.bytes)};
    if (recvmsg(client, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0) {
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
    errno = granted ? EMFILE : EACCES;
    return false;
}

static enum weft_attach_status status_from_errno(struct weft_error *error)
{
    if (errno == EAGAIN) {
        return WEFT_ATTACH_PENDING;
    }
    if (errno == ECONNREFUSED || errno == ECONNRESET || errno == EPIPE) {
        weft_error_set(error, "it has already finished or died. Look for its own error.");
        return WEFT_ATTACH_PEER_EXITED;
    }
    weft_error_from_errno(error, "get its shared memory");
    return WEFT_ATTACH_FAILED;
}

enum weft_attach_status weft_descriptors_request(const struct weft_shm_address *address,
                                                 int *client, struct weft_error *error)
{
    /* SO_PASSCRED also makes `connect` give the socket an address to answer to. */
    const int yes = 1;
    struct socket_name name = socket_name_of(address);
    *client = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (*client >= 0 && setsockopt(*client, SOL_SOCKET, SO_PASSCRED, &yes, sizeof(yes)) == 0 &&
        connect(*client, (struct sockaddr *)&name.name, name.length) == 0 &&
        send(*client, address->secret, sizeof(address->secret), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) {
        return WEFT_ATTACH_PENDING;
    }
    enum weft_attach_status status = status_from_errno(error);
    if (*client >= 0) {
        close(*client);
        *client = -1;
    }
    return status;
}

enum weft_attach_status weft_descriptors_receive(int client, uint64_t timeout,
                                                 struct weft_segment_files *files, pid_t *process,
                                                 struct weft_error *error)
{
    poll(&(struct pollfd){client, POLLIN, 0}, 1, (int)(timeout / WEFT_MILLISECOND));
    return read_answer(client, files, process) ? WEFT_ATTACH_GRANTED : status_from_errno(error);
}
