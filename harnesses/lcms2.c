// Reads each tag of an ICC profile with Little CMS, and writes the profile again.
#include <lcms2.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    cmsHPROFILE profile = cmsOpenProfileFromMem(data, size);
    if (profile == NULL) return 0;
    for (int i = 0; i < cmsGetTagCount(profile); ++i)
        cmsReadTag(profile, cmsGetTagSignature(profile, i));
    cmsUInt32Number written = 0;
    cmsSaveProfileToMem(profile, NULL, &written);
    cmsCloseProfile(profile);
    return 0;
}
