//! Commands unlike any of Khronos'. `releases.rs` compiles their methods and their tracer.

use clforge_test_support::require;

use crate::checkout::*;

/// What it returns, its parameters, its role or a parameter's facts, and a part of its method.
type Case = (&'static str, &'static str, &'static str, &'static str);

const CASES: &[Case] = &[
    // A name that a check looks for, on something else.
    ("cl_int", "cl_mem src_buffer, cl_mem dst_buffer", "", "call.apart(self, dst_buffer)"),
    ("cl_int", "cl_context context, cl_event src_buffer, cl_event dst_buffer", "", "pub fn"),
    ("cl_int", "cl_mem image, size_t origin, cl_uint region", "", "call.image_type(self)"),
    (
        "cl_int",
        "cl_mem image, const size_t* origin, const size_t* region",
        "region = { nullable = true }",
        "call.image_type(self)",
    ),
    ("cl_int", "cl_mem buffer, const size_t* region", "", "MemObjectType::BUFFER"),
    (
        "cl_int",
        "cl_mem mem, const size_t* region, size_t stride",
        "stride = { }",
        "call.boxes(&[region], &[stride], &[])",
    ),
    (
        "cl_int",
        "cl_mem mem, cl_accelerator_type_intel kind, const void* block",
        "block = { selected_by = 'kind' }",
        "call.sizes(&[reach]",
    ),
    // A guard whose objects are not the method's own.
    (
        "cl_int",
        "cl_device_id device, cl_context owner, cl_uint num_parts, const cl_program* parts",
        "parts = { guard = 'linkable' }",
        "call.linkable(owner, parts)",
    ),
    (
        "cl_int",
        "cl_context context, cl_mem whole, cl_buffer_create_type kind, const void* block",
        "block = { selected_by = 'kind', guard = 'sub_region' }",
        "call.has_part(whole, reach)",
    ),
    // A pointer that no rule fits.
    ("cl_int", "cl_mem mem, size_t data_size, void* data", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_image_format* format", "format = { length = 1 }", "unsafe fn"),
    ("cl_int", "cl_mem mem, const cl_uint* color", "color = { length = 4 }", "unsafe fn"),
    ("cl_int", "cl_mem mem, size_t data_size, void* data, size_t* data_size_ret", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, size_t num_entries, cl_uint* ids, size_t* num_ids", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_uint num_entries, void** maps, cl_uint* num_maps", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_uint num_kernels, cl_kernel* kernels", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_uint count, const cl_name_version* names", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, size_t* region", "region = { direction = 'in' }", "unsafe fn"),
    (
        "cl_int",
        "cl_mem mem, cl_mem_info param_name, size_t param_value_size, void* param_value",
        "",
        "unsafe fn",
    ),
    (
        "cl_int",
        "cl_mem mem, cl_uint count, const cl_image_format* formats",
        "formats = { nullable = true }",
        "formats: &[ImageFormat]",
    ),
    (
        "cl_int",
        "cl_mem mem, cl_mem_info param_name, cl_uint param_value_size, void* param_value, \
         cl_uint* param_value_size_ret",
        "param_value = { opaque = 'An answer.' }",
        "unsafe fn",
    ),
    ("cl_int", "cl_mem mem, cl_uchar uuid[CL_UUID_SIZE_KHR]", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, size_t bytes, void* to", "to = { memory = 'host' }", "unsafe fn"),
    ("cl_int", "cl_mem mem, void* to, const void* from, size_t size", "shared_copy", "unsafe fn"),
    // A count that is not where the rules look.
    (
        "cl_int",
        "cl_mem mem, const char* label, size_t length",
        "label = { length = 'length' }",
        "(&self, label: &[u8])",
    ),
    (
        "cl_int",
        "cl_mem mem, const char* label, cl_uint num_copies",
        "num_copies = { }",
        "label: &str, num_copies: u32",
    ),
    // A number beside the status.
    ("cl_int", "cl_mem mem, cl_int* errcode_ret", "", "Result<sys::cl_int>"),
    (
        "cl_int",
        "cl_mem mem, cl_uint count, cl_int* codes",
        "codes = { as = 'cl_status' }",
        "call.check(result)",
    ),
    // A declared size beside a count, and against a convention.
    ("cl_int", "cl_mem mem, cl_uint num_ids, cl_uint ids[1]", "", "Result<Vec<u32>>"),
    ("cl_int", "cl_mem mem, const size_t region[8]", "", "[usize; 8]"),
    ("cl_int", "cl_mem mem, cl_uint ids[1]", "ids = { length = 4 }", "unsafe fn"),
    // Memory that is in use after the call.
    ("cl_int", "cl_mem mem, cl_bool blocking, size_t data_size, const void* data", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_uint num_sums, cl_uint* sums, cl_event* event", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_uint* sum", "sum = { length = 1, lifetime = 'event' }", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_uint* sum, cl_event* event", "sum = { length = 1 }", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_ulong* device_timestamp, cl_event* event", "", "unsafe fn"),
    ("cl_int", "cl_mem mem, cl_bool blocking, const cl_buffer_region* part", "", "unsafe fn"),
    (
        "cl_int",
        "cl_mem mem, cl_uint num_codes, cl_int* codes, cl_event* event",
        "codes = { as = 'cl_status' }",
        "unsafe fn",
    ),
    // An object's references.
    ("cl_context", "cl_mem mem", "", "call.named(result)"),
    ("cl_context", "cl_mem mem", "return = { ownership = 'created' }", "call.created(result)"),
    ("cl_kernel", "cl_mem mem", "", "Result<sys::cl_kernel>"),
    ("cl_int", "cl_mem mem, cl_mem old", "old = { ownership = 'consumed' }", "unsafe fn"),
    // Not what the tracer's hooks expect.
    ("cl_int", "cl_command_queue queue, cl_ulong size, void* ptr, cl_event* event", "read", ""),
    (
        "cl_int",
        "cl_command_queue queue, cl_mem mem, cl_ulong mapped_ptr, cl_event* event",
        "unmap",
        "",
    ),
    (
        "cl_int",
        "cl_kernel kernel, const char* name, const void* arg_value",
        "kernel_arg_pointer",
        "",
    ),
    ("void*", "cl_context context, cl_bool pinned, cl_ulong size", "shared_alloc", ""),
    ("cl_int", "cl_context context, cl_program program", "build", ""),
    (
        "cl_int",
        "cl_kernel kernel, cl_uint arg_index, cl_uint arg_size, const void* arg_value",
        "kernel_arg",
        "unsafe fn",
    ),
    ("cl_command_queue", "cl_context context, cl_device_id device", "create_queue", ""),
    (
        "cl_int",
        "cl_event event, void (*notify)(cl_event event,void* user_data), void* user_data",
        "",
        "",
    ),
    (
        "cl_int",
        "cl_context context, cl_profiling_info param_name, size_t param_value_size, \
         void* param_value, size_t* param_value_size_ret",
        "",
        "",
    ),
    // Callbacks that are told of memory objects, and are no destructors.
    (
        "cl_int",
        "cl_context context, \
         void (*evicted)(cl_uint count,const cl_mem* objects,void* user_data), void* user_data",
        "",
        "unsafe fn",
    ),
    (
        "cl_int",
        "cl_mem mem, void (*step)(cl_mem mem,cl_uint done,void* user_data), void* user_data",
        "",
        "",
    ),
    (
        "cl_int",
        "cl_mem mem, void (*moved)(cl_mem mem,void* user_data), void* user_data",
        "",
        "Fn() + Send + Sync",
    ),
    // What a closure is told.
    (
        "cl_int",
        "cl_mem mem, void (*step)(cl_uint type,cl_uint closure,cl_uint num_Sums,\
         const cl_float* sums,void* user_data), void* user_data",
        "step = { repeats = false }",
        "FnOnce(u32, u32, &[f32])",
    ),
    (
        "cl_int",
        "cl_mem mem, void (*step)(const cl_image_format* format,void* user_data), void* user_data",
        "",
        "unsafe fn",
    ),
    // Numbers that Khronos has not passed by value yet.
    ("cl_int", "cl_mem mem, cl_float a, cl_double b, cl_long c", "", "a: f32, b: f64, c: i64"),
    ("cl_int", "cl_mem mem, cl_char a, cl_uchar b, cl_short c, cl_ushort d", "", "d: u16"),
    (
        "cl_int",
        "cl_mem mem, void (*step)(cl_uint done,size_t data_size,const void* data,void* user_data), \
         void* user_data",
        "",
        "Fn(u32, &[u8])",
    ),
    // An address as an output.
    ("cl_int", "cl_mem mem, void** start", "start = { length = 1 }", "Result<*mut c_void>"),
    // Two callbacks.
    (
        "cl_int",
        "cl_mem mem, void (*begin)(void* user_data), void (*end)(void* user_data), void* user_data",
        "",
        "unsafe fn",
    ),
];

/// Writes the cases as a vendor's overlay, in the folder `unusual`.
pub fn write(checkout: &Checkout) {
    let (mut commands, mut listed, mut overlay) = (String::new(), String::new(), String::new());
    for (index, (returns, params, facts, _)) in CASES.iter().enumerate() {
        let name = format!("clGetCase{index}ACME");
        let params = params.replace(", ", "</param><param>");
        commands +=
            &format!("<command><proto>{returns} {name}</proto><param>{params}</param></command>\n");
        listed += &format!("<command name='{name}'/>");
        if let Some(facts) = facts.strip_suffix('}') {
            let comma = if facts.ends_with("{ ") { "" } else { "," };
            overlay += &format!("params.{name}.{facts}{comma} why = 'A test.' }}\n");
        } else if !facts.is_empty() {
            overlay += &format!("roles.{facts} = ['{name}']\n");
        }
    }
    let shared = "<require><command name='clSetContentSizeBufferPoCL'/></require>";
    let extension = format!(
        "<extension name='cl_acme_cases'><require>{listed}</require></extension>\
         <extension name='cl_ext_adopter'>{shared}</extension>\
         <extension name='cl_ext_a_draft' revision='0.9.0' experimental='true'>{shared}</extension>"
    );
    checkout.write(
        "unusual/commands.xml",
        format!("<registry><commands>{commands}</commands><extensions>{extension}</extensions></registry>"),
    );
    checkout.write("unusual/facts.toml", overlay);
}

#[test]
fn each_gets_the_method_that_suits_it() {
    let checkout = require!(Checkout::real(&["v3.1.0"]));
    write(&checkout);
    checkout.passes("gen --release v3.1.0 --overlay unusual");
    let methods =
        String::from_iter(checkout.tree("generated/clforge-safe/src/methods").into_values());
    for (index, (.., part)) in CASES.iter().enumerate() {
        let (_, rest) = methods.split_once(&format!("alias = \"clGetCase{index}ACME\"")).unwrap();
        assert_has(rest.split("\n    }\n").next().unwrap(), &[part]);
    }
    let (_, shared) = methods.split_once("alias = \"clSetContentSizeBufferPoCL\"").unwrap();
    let tables = ["all.cl_ext_a_draft", "all.cl_ext_adopter", "all.cl_pocl_content_size"];
    assert_has(shared.split("\n    }\n").next().unwrap(), &tables);
    let hooks = checkout.read("generated/clforge-tracer/src/commands/acme.rs");
    assert!(!hooks.contains("watch_memory") && !hooks.contains("memory_given_back"));
}
