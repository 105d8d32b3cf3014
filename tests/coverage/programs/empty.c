// What is linked to it is recovered, and never run.
int main(void) {
    return 0;
}
