// Preloaded, it acts like NFS after a lost reply: each link and rename is made, and then fails.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

// What a call that was made reports. With 0 it is made again, and reports what that gives.
int reported_error = 0;
// Whether `link` is refused, as by a file system without hard links.
int no_links = 0;
// Whether a rename cannot spare an existing file either, as on many FUSE mounts.
int no_flags = 0;

#define REPEATED(name, parameters, arguments, refused)                  \
  int name parameters {                                                 \
    int(*real) parameters = (int(*) parameters)dlsym(RTLD_NEXT, #name); \
    if (refused) return errno = refused, -1;                            \
    if (real arguments != 0) return -1;                                 \
    if (reported_error == 0) return real arguments;                     \
    return errno = reported_error, -1;                                  \
  }

REPEATED(link, (const char* from, const char* to), (from, to), no_links* EPERM)
REPEATED(linkat, (int here, const char* from, int there, const char* to, int flags),
         (here, from, there, to, flags), no_links* EPERM)
REPEATED(rename, (const char* from, const char* to), (from, to), 0)
REPEATED(renameat2, (int here, const char* from, int there, const char* to, unsigned flags),
         (here, from, there, to, flags), no_flags* EINVAL)
