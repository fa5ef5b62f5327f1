/* Repeats a program whose `main` is renamed `workload` on the command line. */
#undef main

int workload(int argc, char **argv);

int main(void) {
    for (;;) workload(0, 0);
}
