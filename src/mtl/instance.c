/* The one instance of Weft in this process. component/module.c starts and ends it. */
#include "mtl/instance.h"

struct weft_instance weft;
