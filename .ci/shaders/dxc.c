// dxc.exe ENTRY-HASH.hlsl...
// Compiles each file with the dxcompiler.dll beside it, as wgpu would. Exits with 1 if it rejects one.
#define COBJMACROS
#include <d3dcommon.h>
#include <stdio.h>
#include <wchar.h>

// MinGW lacks dxcapi.h. These are the starts of IDxcResult and IDxcCompiler3.
typedef struct Result {
    const struct {
        void *query_interface, *add_ref;
        ULONG (*release)(struct Result *);
        HRESULT (*status)(struct Result *, HRESULT *);
        void *code;
        HRESULT (*errors)(struct Result *, ID3DBlob **);
    } *methods;
} Result;

typedef struct {
    const char *text;
    SIZE_T bytes;
    UINT encoding;
} Source;

typedef struct Compiler {
    const struct {
        void *query_interface, *add_ref, *release;
        HRESULT (*compile)(struct Compiler *, Source *, LPCWSTR *, UINT32, void *, REFIID, Result **);
    } *methods;
} Compiler;

static GUID guid(LPCWSTR text) {
    GUID parsed;
    IIDFromString(text, &parsed);
    return parsed;
}

static Compiler *start_compiler(void) {
    HRESULT (*create)(REFCLSID, REFIID, Compiler **) =
        (void *)GetProcAddress(LoadLibraryW(L"dxcompiler.dll"), "DxcCreateInstance");
    GUID class = guid(L"{73e22d93-e6ce-47f3-b5bf-f0664f39c1b0}");
    GUID version = guid(L"{228b4687-5a6a-4730-900c-9702b2203f54}");
    Compiler *compiler;
    return create && SUCCEEDED(create(&class, &version, &compiler)) ? compiler : NULL;
}

static BOOL accepts(Compiler *compiler, wchar_t *path) {
    static char text[4 << 20];
    FILE *file = _wfopen(path, L"rb");
    if (!file) return _wperror(path), FALSE;
    Source source = {text, fread(text, 1, sizeof text, file), CP_UTF8};
    fclose(file);

    wchar_t entry_point[MAX_PATH] = {0};
    wcsncpy(entry_point, path, min(wcscspn(path, L"-"), MAX_PATH - 1));
    LPCWSTR flags[] = {path, L"-E", entry_point, L"-T", L"cs_6_0", L"-HV", L"2018", L"-Ges", L"-no-warnings"};
    GUID kind = guid(L"{58346cda-dde7-4497-9461-6f87af5e0659}");
    Result *result;
    HRESULT status = compiler->methods->compile(compiler, &source, flags, ARRAYSIZE(flags), NULL, &kind, &result);
    if (FAILED(status)) return printf("%ls: DXC failed with %lx\n", path, status), FALSE;

    ID3DBlob *errors;
    result->methods->status(result, &status);
    if (FAILED(status) && SUCCEEDED(result->methods->errors(result, &errors))) {
        printf("%ls\n%.*s\n", path, (int)ID3D10Blob_GetBufferSize(errors),
               (char *)ID3D10Blob_GetBufferPointer(errors));
    }
    result->methods->release(result);
    return SUCCEEDED(status);
}

int wmain(int argc, wchar_t **argv) {
    Compiler *compiler = start_compiler();
    if (!compiler) return puts("cannot load dxcompiler.dll"), 1;
    int accepted = 0;
    for (int i = 1; i < argc; i++) accepted += accepts(compiler, argv[i]);
    printf("DXC accepts %d of %d\n", accepted, argc - 1);
    return accepted == 0 || accepted < argc - 1;
}
