// Offsets into the door, for assembly. door.h explains them.
#pragma once

#define DOOR_DIGITS 6
#define DOOR_WORDS 0x600
#define DOOR_FROM_GUEST 0x610
#define DOOR_TO_GUEST 0x620
#define DOOR_SIZE 0x622
