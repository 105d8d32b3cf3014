#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    const key_t key = 0x62667a;
    const int fresh = IPC_CREAT | IPC_EXCL | 0600;
    CHECK(holds_input(STDIN_FILENO));

    const int segment = shmget(key, 4096, fresh);
    char* const memory = shmat(segment, NULL, 0);
    CHECK(segment >= 0 && memory[0] == 0 && shmget(key, 0, 0) == segment);
    memory[0] = 1;

    struct sembuf up = {0, 1, 0};
    const int semaphores = semget(key, 1, fresh);
    CHECK(semop(semaphores, &up, 1) == 0 && semctl(semaphores, 0, GETVAL) == 1);

    const long message[2] = {1, 7};
    CHECK(msgsnd(msgget(key, fresh), message, sizeof(long), 0) == 0);
    CHECK(mq_send(mq_open("/behaviour", O_RDWR | O_CREAT | O_EXCL, 0600, NULL), "x", 1, 0) == 0);
    return 0;
}
