/* Knocks. */
#include "lane/ofi/knock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static int start(int *knock, const struct weft_ofi_ip *source,
                 const struct weft_ofi_rail_address *target)
{
    union weft_ofi_socket_address address;
    socklen_t length = weft_ofi_ip_to_socket(source, &address);
    *knock = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*knock < 0 || bind(*knock, &address.any, length) != 0) {
        return errno;
    }
    memcpy(&address, target->endpoint, sizeof(address));
    return connect(*knock, &address.any, length) == 0 ? 0 : errno;
}

static int check(int knock)
{
    struct pollfd descriptor = {knock, POLLOUT, 0};
    int error = EINPROGRESS;
    socklen_t length = sizeof(error);
    if (poll(&descriptor, 1, 0) == 1) {
        getsockopt(knock, SOL_SOCKET, SO_ERROR, &error, &length);
    }
    return error;
}

int weft_ofi_knock(int *knock, const struct weft_ofi_ip *source,
                   const struct weft_ofi_rail_address *target)
{
    int result = *knock < 0 ? start(knock, source, target) : EINPROGRESS;
    if (result == EINPROGRESS) {
        result = check(*knock);
    }
    if (result != EINPROGRESS) {
        weft_ofi_knock_end(knock);
    }
    return result;
}

void weft_ofi_knock_end(int *knock)
{
    if (*knock >= 0) {
        close(*knock);
        *knock = -1;
    }
}

bool weft_ofi_knock_was_not_made(int result)
{
    return result == EMFILE || result == ENFILE || result == ENOBUFS || result == ENOMEM;
}
