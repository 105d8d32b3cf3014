/// The device, and the events of Windows that the profiler must hear of.
#include "driver/wdm/backend.h"
#include "driver/wdm/ddk.h"
#include "driver/wdm/device_security.h"

namespace branchfuzz::driver {
namespace {

/// Of the kinds of lock, this one stays at PASSIVE_LEVEL, which the profiler needs.
KMUTEX profiler_mutex;
PCALLBACK_OBJECT power_callback = nullptr;
void* power_registration = nullptr;
bool link_made = false;

class Locked {
public:
    Locked() { KeWaitForSingleObject(&profiler_mutex, Executive, KernelMode, FALSE, nullptr); }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() { KeReleaseMutex(&profiler_mutex, FALSE); }

    Profiler* operator->() const { return &kBackend.profiler; }
};

UNICODE_STRING unicode(const wchar_t* text) {
    UNICODE_STRING string;
    RtlInitUnicodeString(&string, text);
    return string;
}

NTSTATUS complete(IRP* irp, NTSTATUS status, std::size_t size = 0) {
    irp->IoStatus.Status = status;
    irp->IoStatus.Information = size;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return status;
}

NTSTATUS to_ntstatus(Status status) {
    switch (status) {
        case Status::ok: return STATUS_SUCCESS;
        case Status::bad_size: return STATUS_INVALID_BUFFER_SIZE;
        case Status::bad_value: return STATUS_INVALID_PARAMETER;
        case Status::wrong_state: return STATUS_INVALID_DEVICE_STATE;
        case Status::unknown_request: break;
    }
    return STATUS_INVALID_DEVICE_REQUEST;
}

NTSTATUS on_create(DEVICE_OBJECT* /*device*/, IRP* irp) {
    return complete(irp, may_profile(*irp) ? STATUS_SUCCESS : STATUS_PRIVILEGE_NOT_HELD);
}

/// Cleanup comes when a client dies. A request that was on its way may still follow, so close does
/// the same again.
NTSTATUS on_cleanup_or_close(DEVICE_OBJECT* /*device*/, IRP* irp) {
    Locked()->close(IoGetCurrentIrpStackLocation(irp)->FileObject);
    return complete(irp, STATUS_SUCCESS);
}

NTSTATUS on_control(DEVICE_OBJECT* /*device*/, IRP* irp) {
    const IO_STACK_LOCATION& stack = *IoGetCurrentIrpStackLocation(irp);
    const auto& request = stack.Parameters.DeviceIoControl;
    const ULONG method = METHOD_FROM_CTL_CODE(request.IoControlCode);
    if (method != METHOD_BUFFERED && method != METHOD_OUT_DIRECT)
        return complete(irp, STATUS_INVALID_DEVICE_REQUEST);

    // The input is the kernel's copy, which the client cannot change once it has been checked.
    auto* const copy = static_cast<std::byte*>(irp->AssociatedIrp.SystemBuffer);
    const std::span<const std::byte> input(copy, request.InputBufferLength);
    std::byte* output = copy;
    if (method == METHOD_OUT_DIRECT && request.OutputBufferLength != 0) {
        constexpr ULONG kMdlMappingNoExecute = 0x40000000;
        output = static_cast<std::byte*>(MmGetSystemAddressForMdlSafe(
            irp->MdlAddress,
            static_cast<MM_PAGE_PRIORITY>(NormalPagePriority | kMdlMappingNoExecute)));
        if (output == nullptr) return complete(irp, STATUS_INSUFFICIENT_RESOURCES);
    }

    Reply reply;
    {
        const Locked profiler;
        reply = profiler->control(stack.FileObject, request.IoControlCode, input,
                                  {output, request.OutputBufferLength});
        if (reply.status == Status::unknown_request && kBackend.control != nullptr)
            reply = kBackend.control(request.IoControlCode, input);
    }
    return complete(irp, to_ntstatus(reply.status), reply.size);
}

void on_power(void* /*context*/, void* what, void* is_awake) {
    if (reinterpret_cast<ULONG_PTR>(what) != PO_CB_SYSTEM_STATE_LOCK) return;
    if (is_awake != nullptr) {
        Locked()->wake();
    } else {
        Locked()->sleep();
    }
}

NTSTATUS watch_power() {
    UNICODE_STRING name = unicode(L"\\Callback\\PowerState");
    OBJECT_ATTRIBUTES attributes;
    InitializeObjectAttributes(&attributes, &name, OBJ_CASE_INSENSITIVE | OBJ_KERNEL_HANDLE,
                               nullptr, nullptr);
    const NTSTATUS status = ExCreateCallback(&power_callback, &attributes, FALSE, TRUE);
    if (!NT_SUCCESS(status)) return status;
    power_registration = ExRegisterCallback(power_callback, on_power, nullptr);
    return power_registration != nullptr ? STATUS_SUCCESS : STATUS_INSUFFICIENT_RESOURCES;
}

/// Also undoes a load that failed half-way.
void unload(DRIVER_OBJECT* driver) {
    if (power_registration != nullptr) ExUnregisterCallback(power_registration);
    if (power_callback != nullptr) ObDereferenceObject(power_callback);
    // To go while the HAL still points here would crash the machine at the next PMI.
    while (!Locked()->shut_down()) {
        LARGE_INTEGER a_second{.QuadPart = -10'000'000};
        KeDelayExecutionThread(KernelMode, FALSE, &a_second);
    }
    if (link_made) {
        UNICODE_STRING link = unicode(kBackend.link_name);
        IoDeleteSymbolicLink(&link);
    }
    if (driver->DeviceObject != nullptr) IoDeleteDevice(driver->DeviceObject);
    power_registration = nullptr;
    power_callback = nullptr;
    link_made = false;
}

/// Nobody can open the device until DriverEntry has returned.
NTSTATUS create_device(DRIVER_OBJECT* driver) {
    UNICODE_STRING name = unicode(kBackend.device_name);
    UNICODE_STRING link = unicode(kBackend.link_name);
    DEVICE_OBJECT* device = nullptr;
    NTSTATUS status = IoCreateDevice(driver, 0, &name, abi::bts::kDeviceType,
                                     FILE_DEVICE_SECURE_OPEN, FALSE, &device);
    if (NT_SUCCESS(status)) status = restrict_to_administrators(device);
    if (NT_SUCCESS(status)) status = IoCreateSymbolicLink(&link, &name);
    link_made = NT_SUCCESS(status);
    return status;
}

NTSTATUS load(DRIVER_OBJECT* driver) {
    KeInitializeMutex(&profiler_mutex, 0);
    driver->MajorFunction[IRP_MJ_CREATE] = on_create;
    driver->MajorFunction[IRP_MJ_CLEANUP] = on_cleanup_or_close;
    driver->MajorFunction[IRP_MJ_CLOSE] = on_cleanup_or_close;
    driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = on_control;
    driver->DriverUnload = unload;
    NTSTATUS status = create_device(driver);
    if (NT_SUCCESS(status)) status = watch_power();
    if (!NT_SUCCESS(status)) unload(driver);
    return status;
}

}  // namespace
}  // namespace branchfuzz::driver

/// The driver loads on any machine, so that it can say why it will not trace there.
// NOLINTNEXTLINE(*-identifier-naming)
extern "C" NTSTATUS DriverEntry(DRIVER_OBJECT* driver, UNICODE_STRING* /*registry_path*/) {
    return branchfuzz::driver::load(driver);
}
