<?xml version="1.0" encoding="UTF-8"?>
<!-- Written for the tests: one of each kind of thing that a registry can say. -->
<registry>
    <types>
        <type name="int32_t"/>
        <type name="uint32_t"/>
        <type name="uint64_t"/>
        <type name="size_t"/>
        <type name="char"/>
        <type name="void"/>
        <type category="define">typedef <type>int32_t</type> <name>cl_int</name>;</type>
        <type category="define">typedef <type>uint32_t</type> <name>cl_uint</name>;</type>
        <type category="define">typedef <type>uint64_t</type> <name>cl_ulong</name>;</type>
        <type category="define">typedef <type>cl_ulong</type> <name>cl_bitfield</name>;</type>
        <type category="define">typedef struct _cl_platform_id * <name>cl_platform_id</name>;</type>
        <type category="define">typedef struct _cl_widget * <name>cl_widget</name>;</type>
        <type category="define">typedef <type>cl_uint</type> <name>cl_widget_info</name>;</type>
        <type category="define">typedef <type>cl_bitfield</type> <name>cl_widget_flags</name>;</type>
        <type category="struct" name="cl_widget_shape">
            <member><type>cl_uint</type> <name>type</name></member>
            <member><type>char</type> <name>label</name>[<enum>CL_LABEL_SIZE</enum>]</member>
        </type>
    </types>
    <enums name="ErrorCodes.0">
        <enum value="0" name="CL_SUCCESS"/>
        <enum value="-7" name="CL_INVALID_WIDGET"/>
    </enums>
    <enums name="Constants">
        <enum value="(4 + 4)" name="CL_LABEL_SIZE"/>
    </enums>
    <enums name="cl_widget_flags" type="bitmask">
        <enum bitpos="0" name="CL_WIDGET_ROUND"/>
        <enum bitpos="40" name="CL_WIDGET_SHINY"/>
    </enums>
    <enums name="enums.1000" start="0x1000" end="0x10FF">
        <enum value="0x1000" name="CL_WIDGET_NAME"/>
        <enum value="0x1001" name="CL_WIDGET_FLAGS"/>
        <enum value="0x1002" name="CL_WIDGET_PLATFORM"/>
    </enums>
    <commands>
        <command>
            <proto><type>cl_widget</type> <name>clCreateWidget</name></proto>
            <param><type>cl_platform_id</type> <name>platform</name></param>
            <param><type>cl_widget_flags</type> <name>flags</name></param>
            <param>const <type>cl_widget_shape</type>* <name>shape</name></param>
            <param><type>cl_int</type>* <name>errcode_ret</name></param>
        </command>
        <command>
            <proto><type>cl_int</type> <name>clRetainWidget</name></proto>
            <param><type>cl_widget</type> <name>widget</name></param>
        </command>
        <command>
            <proto><type>cl_int</type> <name>clReleaseWidget</name></proto>
            <param><type>cl_widget</type> <name>widget</name></param>
        </command>
        <command>
            <proto><type>cl_int</type> <name>clGetWidgetInfo</name></proto>
            <param><type>cl_widget</type> <name>widget</name></param>
            <param><type>cl_widget_info</type> <name>param_name</name></param>
            <param><type>size_t</type> <name>param_value_size</name></param>
            <param><type>void</type>* <name>param_value</name></param>
            <param><type>size_t</type>* <name>param_value_size_ret</name></param>
        </command>
        <command>
            <proto><type>cl_int</type> <name>clSpinWidgetEXT</name></proto>
            <param><type>cl_widget</type> <name>widget</name></param>
            <param><type>cl_uint</type> <name>num_angles</name></param>
            <param>const <type>cl_uint</type>* <name>angles</name></param>
            <param><type>cl_ulong</type>* <name>turns</name></param>
        </command>
    </commands>
    <feature api="opencl" name="CL_VERSION_1_0" number="1.0">
        <require comment="Error codes">
            <enum name="CL_SUCCESS"/>
            <enum name="CL_INVALID_WIDGET"/>
        </require>
        <require comment="cl_widget_flags">
            <enum name="CL_WIDGET_ROUND"/>
            <enum name="CL_WIDGET_SHINY"/>
        </require>
        <require comment="cl_widget_info">
            <enum name="CL_WIDGET_NAME"/>
            <enum name="CL_WIDGET_FLAGS"/>
            <enum name="CL_WIDGET_PLATFORM"/>
        </require>
        <require comment="Widgets">
            <type name="cl_widget_shape"/>
            <enum name="CL_LABEL_SIZE"/>
            <command name="clCreateWidget"/>
            <command name="clRetainWidget"/>
            <command name="clReleaseWidget"/>
            <command name="clGetWidgetInfo"/>
        </require>
    </feature>
    <extensions>
        <extension name="cl_ext_spin" revision="1.0.0" supported="opencl">
            <require>
                <command name="clSpinWidgetEXT"/>
            </require>
        </extension>
    </extensions>
</registry>
