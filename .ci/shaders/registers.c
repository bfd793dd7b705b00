// registers FILE.spv...
// Has the first Vulkan device compile each file, and prints FILE, STATISTIC and VALUE between tabs.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

enum { MOST_SETS = 4, MOST_BINDINGS = 16, MOST_STATISTICS = 64 };
// From the SPIR-V specification.
enum { HEADER_WORDS = 5, ID_BOUND = 3, OP_ENTRY_POINT = 15, OP_VARIABLE = 59, OP_DECORATE = 71 };
enum { BINDING = 33, DESCRIPTOR_SET = 34, UNIFORM = 2, STORAGE_BUFFER = 12 };

typedef struct {
    uint32_t *words;
    size_t bytes;
    const char *entry_point;
    VkDescriptorSetLayoutBinding bindings[MOST_SETS][MOST_BINDINGS];
    uint32_t binding_counts[MOST_SETS];
} Shader;

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "cannot %s\n", what);
        exit(1);
    }
}

// The layout comes from the shader, so that this file need not follow the backend's.
static void reflect(Shader *shader) {
    struct { uint32_t set, binding; } *places = calloc(shader->words[ID_BOUND], sizeof *places);
    const uint32_t *end = shader->words + shader->bytes / 4;
    for (const uint32_t *op = shader->words + HEADER_WORDS; op < end; op += *op >> 16) {
        uint32_t code = *op & 0xffff;
        if (code == OP_ENTRY_POINT) shader->entry_point = (const char *)(op + 3);
        if (code == OP_DECORATE && op[2] == DESCRIPTOR_SET) places[op[1]].set = op[3];
        if (code == OP_DECORATE && op[2] == BINDING) places[op[1]].binding = op[3];
        if (code == OP_VARIABLE && (op[3] == UNIFORM || op[3] == STORAGE_BUFFER)) {
            uint32_t set = places[op[2]].set;
            require(set < MOST_SETS && shader->binding_counts[set] < MOST_BINDINGS, "bind so much");
            shader->bindings[set][shader->binding_counts[set]++] = (VkDescriptorSetLayoutBinding){
                .binding = places[op[2]].binding,
                .descriptorType = op[3] == UNIFORM ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC
                                                   : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                .descriptorCount = 1,
                .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
            };
        }
    }
    free(places);
}

static Shader read_shader(const char *path) {
    FILE *file = fopen(path, "rb");
    require(file && !fseek(file, 0, SEEK_END), "open a shader");
    Shader shader = {.bytes = ftell(file)};
    shader.words = malloc(shader.bytes);
    rewind(file);
    require(fread(shader.words, shader.bytes, 1, file) == 1, "read a shader");
    fclose(file);
    reflect(&shader);
    return shader;
}

// With robust buffers, as wgpu opens it: their bounds checks cost registers.
static VkDevice open_device(void) {
    VkApplicationInfo version = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo about = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &version};
    VkInstance instance;
    require(!vkCreateInstance(&about, NULL, &instance), "start Vulkan");
    uint32_t count = 1;
    VkPhysicalDevice adapter;
    require(vkEnumeratePhysicalDevices(instance, &count, &adapter) >= 0 && count, "find a device");

    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
        .pipelineExecutableInfo = VK_TRUE,
    };
    VkPhysicalDeviceRobustness2FeaturesEXT robustness = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT, &statistics,
        .robustBufferAccess2 = VK_TRUE,
    };
    VkPhysicalDeviceFeatures2 features = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &robustness, {.robustBufferAccess = VK_TRUE},
    };
    const char *extensions[] = {
        VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME,
        VK_EXT_ROBUSTNESS_2_EXTENSION_NAME,
    };
    float priority = 1;
    VkDeviceQueueCreateInfo queue = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority,
    };
    VkDeviceCreateInfo wanted = {
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features,
        .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
        .enabledExtensionCount = 2, .ppEnabledExtensionNames = extensions,
    };
    VkDevice device;
    require(!vkCreateDevice(adapter, &wanted, NULL, &device), "open the device");
    return device;
}

static VkPipeline compile(VkDevice device, const Shader *shader) {
    VkDescriptorSetLayout sets[MOST_SETS];
    for (int set = 0; set < MOST_SETS; set++) {
        VkDescriptorSetLayoutCreateInfo bindings = {
            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
            .bindingCount = shader->binding_counts[set], .pBindings = shader->bindings[set],
        };
        require(!vkCreateDescriptorSetLayout(device, &bindings, NULL, sets + set), "lay out a set");
    }
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = MOST_SETS, .pSetLayouts = sets,
    };
    VkShaderModuleCreateInfo code = {
        VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = shader->bytes, .pCode = shader->words,
    };
    VkComputePipelineCreateInfo wanted = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = shader->entry_point},
    };
    VkPipeline pipeline;
    require(!vkCreatePipelineLayout(device, &layout, NULL, &wanted.layout), "lay out a pipeline");
    require(!vkCreateShaderModule(device, &code, NULL, &wanted.stage.module), "load a shader");
    require(!vkCreateComputePipelines(device, NULL, 1, &wanted, NULL, &pipeline), "compile a shader");
    return pipeline;
}

static void print_statistics(VkDevice device, VkPipeline pipeline, const char *path) {
    PFN_vkGetPipelineExecutableStatisticsKHR query = (PFN_vkGetPipelineExecutableStatisticsKHR)
        vkGetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
    VkPipelineExecutableInfoKHR first = {
        VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline,
    };
    VkPipelineExecutableStatisticKHR all[MOST_STATISTICS] = {0};
    uint32_t count = MOST_STATISTICS;
    for (uint32_t i = 0; i < count; i++) all[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
    require(query(device, &first, &count, all) >= 0, "read the statistics");
    for (uint32_t i = 0; i < count; i++) {
        if (all[i].format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR) {
            printf("%s\t%s\t%" PRIu64 "\n", path, all[i].name, all[i].value.u64);
        }
    }
}

int main(int argc, char **argv) {
    VkDevice device = open_device();
    for (int i = 1; i < argc; i++) {
        Shader shader = read_shader(argv[i]);
        VkPipeline pipeline = compile(device, &shader);
        print_statistics(device, pipeline, argv[i]);
        vkDestroyPipeline(device, pipeline, NULL);
        free(shader.words);
    }
    return 0;
}
