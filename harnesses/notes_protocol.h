/* The protocol of the example server, with one planted bug. A command is a line:
 *
 *   LOGIN guest guest   answers with a session id
 *   OPEN id             opens that session's notebook
 *   ADD text            adds a note
 *   COUNT, LAST, CLEAR  count the notes, show the last, and remove them all
 *   QUIT
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { kMostNotes = 8, kLongestLine = 256 };

static const char kGreeting[] = "READY notes 1\r\n";

struct Session {
    char id[17];
    bool is_open;
    bool has_quit;
    int count;
    char* notes[kMostNotes];
};

static void log_in(struct Session* session, const char* account, char* answer) {
    unsigned long long id = 0;
    if (strcmp(account, "guest guest") != 0 || getrandom(&id, sizeof id, 0) != sizeof id) {
        snprintf(answer, kLongestLine, "NO wrong password\r\n");
        return;
    }
    snprintf(session->id, sizeof session->id, "%016llx", id);
    snprintf(answer, kLongestLine, "OK session=%s\r\n", session->id);
}

static void use_notebook(struct Session* session, const char* verb, const char* text,
                         char* answer) {
    if (strcmp(verb, "ADD") == 0 && session->count < kMostNotes) {
        session->notes[session->count++] = strdup(text);
    } else if (strcmp(verb, "COUNT") == 0) {
        snprintf(answer, kLongestLine, "OK %d\r\n", session->count);
    } else if (strcmp(verb, "LAST") == 0 && session->count > 0) {
        const char* const note = session->notes[session->count - 1];
        snprintf(answer, kLongestLine, "OK %c%.200s\r\n", note[0], note[0] != 0 ? note + 1 : "");
    } else if (strcmp(verb, "CLEAR") == 0) {
        /* The bug: the count stays as it was. */
        for (int i = 0; i < session->count; ++i) {
            free(session->notes[i]);
            session->notes[i] = NULL;
        }
    } else {
        snprintf(answer, kLongestLine, "NO such command\r\n");
    }
}

/* `answer` has room for kLongestLine bytes. */
static void carry_out(struct Session* session, char* line, char* answer) {
    line[strcspn(line, "\r\n")] = 0;
    char* text = line + strcspn(line, " ");
    if (*text != 0) *text++ = 0;
    snprintf(answer, kLongestLine, "OK\r\n");
    if (strcmp(line, "LOGIN") == 0) {
        log_in(session, text, answer);
    } else if (strcmp(line, "QUIT") == 0) {
        session->has_quit = true;
    } else if (session->id[0] == 0) {
        snprintf(answer, kLongestLine, "NO login\r\n");
    } else if (strcmp(line, "OPEN") == 0 && strcmp(text, session->id) == 0) {
        session->is_open = true;
    } else if (!session->is_open) {
        snprintf(answer, kLongestLine, "NO open notebook\r\n");
    } else {
        use_notebook(session, line, text, answer);
    }
}
