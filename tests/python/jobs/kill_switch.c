// Preloaded, it counts the calls that change a directory or sync, and dies before the chosen one.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

atomic_int calls_made;
int fatal_call = -1;

#define COUNTED(name, parameters, arguments)                      \
  int name parameters {                                           \
    if (calls_made++ == fatal_call) kill(getpid(), SIGKILL);      \
    return ((int(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
  }

COUNTED(fsync, (int file), (file))
COUNTED(fdatasync, (int file), (file))
COUNTED(unlink, (const char* path), (path))
COUNTED(rmdir, (const char* path), (path))
COUNTED(mkdir, (const char* path, mode_t mode), (path, mode))
COUNTED(rename, (const char* from, const char* to), (from, to))
COUNTED(link, (const char* from, const char* to), (from, to))
COUNTED(linkat, (int here, const char* from, int there, const char* to, int flags),
        (here, from, there, to, flags))
