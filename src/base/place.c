/* Which processes can meet without a network. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weft/base.h"

/* FNV-1a. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text != '\0'; text++) {
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    }
    return hash;
}

/* The host's name stands in where /proc does not name the boot. */
uint64_t weft_place_identity(void)
{
    char kernel[HOST_NAME_MAX + 1] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file == NULL || fgets(kernel, sizeof(kernel), file) == NULL) {
        gethostname(kernel, sizeof(kernel) - 1);
    }
    if (file != NULL) {
        fclose(file);
    }
    struct stat network = {0};
    stat("/proc/self/ns/net", &network);
    return hash_text(network.st_ino, kernel);
}
