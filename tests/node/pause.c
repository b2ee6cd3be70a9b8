/* Holds a pod's namespaces open, and stands in for every test workload. */
#include <signal.h>

int main(void) {
    sigset_t stop;
    int received;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, 0);
    return sigwait(&stop, &received);
}
