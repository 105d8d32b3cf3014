add_component(machine IN_TARGET
    SOURCES switch.S
    USES abi)
