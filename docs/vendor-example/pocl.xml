<!-- A vendor's extension, in the form of cl.xml. docs/updating.md explains it. -->
<registry>
    <commands>
        <command>
            <proto><type>cl_int</type> <name>clSetContentSizeBufferPoCL</name></proto>
            <param><type>cl_mem</type> <name>buffer</name></param>
            <param><type>cl_mem</type> <name>content_size_buffer</name></param>
        </command>
    </commands>
    <extensions>
        <extension name="cl_pocl_content_size" revision="0.0.0" supported="opencl">
            <require>
                <command name="clSetContentSizeBufferPoCL"/>
            </require>
        </extension>
    </extensions>
</registry>
