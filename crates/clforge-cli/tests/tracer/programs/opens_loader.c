/* Opens the loader that its argument names, as run-time bindings do. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    unsigned platforms = 0;
    void *loader = dlopen(arguments[1], RTLD_NOW);
    if (!loader) return puts(dlerror()), 1;
    int (*list)(unsigned, void *, unsigned *) = dlsym(loader, "clGetPlatformIDs");
    int status = list(0, NULL, &platforms);
    printf("%d %u\n", status, platforms);
    return dlclose(loader);
}
