/* Constants, written by generate_tables.py. Each list is an initialiser without its braces. */

/* pi/2, as a pair */
#define HALF_PI \
    0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54

/* pi/2; the first two parts have 33 bits */
#define HALF_PI_PARTS \
    0x1.921fb54400000p+0, 0x1.0b4611a600000p-34, 0x1.3198a2e037073p-69

/* 2/pi in base 2^32, after three words of zeros */
#define TWO_OVER_PI_WORDS \
    0x00000000, 0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, \
    0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, \
    0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, \
    0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7, \
    0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046

/* (sin x - x) / x^3 in x^2, up to pi/4 */
#define SINE_TERMS \
    -0x1.5555555555555p-3, 0x1.1111111111110p-7, -0x1.a01a01a019938p-13, 0x1.71de3a5460950p-19, \
    -0x1.ae645412c4390p-26, 0x1.61217f0a95ad6p-33, -0x1.ab17d37ab5989p-41

/* (cos x - 1 + x^2/2) / x^4 in x^2, up to pi/4 */
#define COSINE_TERMS \
    0x1.5555555555555p-5, -0x1.6c16c16c16967p-10, 0x1.a01a019f4eaf9p-16, -0x1.27e4fa17d9624p-22, \
    0x1.1eeb68e88cbb9p-29, -0x1.907da2e9cd397p-37

/* atan(n/8) for n from 0 to 8 */
#define ARCTANGENTS \
    {0, 0}, {0x1.fd5ba9aac2f6ep-4, -0x1.cd37686760c17p-59}, {0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57}, \
    {0x1.6f61941e4def1p-2, -0x1.c63aae6f6e918p-56}, {0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56}, \
    {0x1.1e00babdefeb4p-1, -0x1.928df287a668fp-58}, {0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56}, \
    {0x1.700a7c5784634p-1, -0x1.8c34d25aadef6p-56}, {0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55}

/* ln 2, as a pair */
#define LN2 \
    0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56

/* ln 2; the first part has 36 bits */
#define LN2_PARTS \
    0x1.62e42fefa0000p-1, 0x1.cf79abc9e3b3ap-40

/* 1 / ln 2, as a pair */
#define LOG2_E \
    0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56

/* 1 / ln 10, as a pair */
#define LOG10_E \
    0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57

/* 2^(n/32) for n from 0 to 31 */
#define POWERS_OF_TWO \
    {0x1.0000000000000p+0, 0}, {0x1.059b0d3158574p+0, 0x1.d73e2a475b465p-55}, {0x1.0b5586cf9890fp+0, \
    0x1.8a62e4adc610bp-54}, {0x1.11301d0125b51p+0, -0x1.6c51039449b3ap-54}, {0x1.172b83c7d517bp+0, \
    -0x1.19041b9d78a76p-55}, {0x1.1d4873168b9aap+0, 0x1.e016e00a2643cp-54}, {0x1.2387a6e756238p+0, \
    0x1.9b07eb6c70573p-54}, {0x1.29e9df51fdee1p+0, 0x1.612e8afad1255p-55}, {0x1.306fe0a31b715p+0, \
    0x1.6f46ad23182e4p-55}, {0x1.371a7373aa9cbp+0, -0x1.63aeabf42eae2p-54}, {0x1.3dea64c123422p+0, \
    0x1.ada0911f09ebcp-55}, {0x1.44e086061892dp+0, 0x1.89b7a04ef80d0p-59}, {0x1.4bfdad5362a27p+0, \
    0x1.d4397afec42e2p-56}, {0x1.5342b569d4f82p+0, -0x1.07abe1db13cadp-55}, {0x1.5ab07dd485429p+0, \
    0x1.6324c054647adp-54}, {0x1.6247eb03a5585p+0, -0x1.383c17e40b497p-54}, {0x1.6a09e667f3bcdp+0, \
    -0x1.bdd3413b26456p-54}, {0x1.71f75e8ec5f74p+0, -0x1.16e4786887a99p-55}, {0x1.7a11473eb0187p+0, \
    -0x1.41577ee04992fp-55}, {0x1.82589994cce13p+0, -0x1.d4c1dd41532d8p-54}, {0x1.8ace5422aa0dbp+0, \
    0x1.6e9f156864b27p-54}, {0x1.93737b0cdc5e5p+0, -0x1.75fc781b57ebcp-57}, {0x1.9c49182a3f090p+0, \
    0x1.c7c46b071f2bep-56}, {0x1.a5503b23e255dp+0, -0x1.d2f6edb8d41e1p-54}, {0x1.ae89f995ad3adp+0, \
    0x1.7a1cd345dcc81p-54}, {0x1.b7f76f2fb5e47p+0, -0x1.5584f7e54ac3bp-56}, {0x1.c199bdd85529cp+0, \
    0x1.11065895048ddp-55}, {0x1.cb720dcef9069p+0, 0x1.503cbd1e949dbp-56}, {0x1.d5818dcfba487p+0, \
    0x1.2ed02d75b3707p-55}, {0x1.dfc97337b9b5fp+0, -0x1.1a5cd4f184b5cp-54}, {0x1.ea4afa2a490dap+0, \
    -0x1.e9c23179c2893p-54}, {0x1.f50765b6e4540p+0, 0x1.9d3e12dd8a18bp-54}

/* ln(64/n) for n from 45 to 91; the first parts are multiples of 2^-36 */
#define LOGARITHMS \
    {0x1.68ac83e9c0000p-2, 0x1.a8506993ab75dp-40}, {0x1.522ae07380000p-2, 0x1.47af9c205931dp-39}, \
    {0x1.3c25277340000p-2, -0x1.9cf895693f285p-39}, {0x1.2696211340000p-2, 0x1.b724f077d6ecfp-39}, \
    {0x1.1178e82280000p-2, -0x1.b8421cc74be04p-42}, {0x1.f991c6cb00000p-3, 0x1.d9bcbecca0cdfp-38}, \
    {0x1.d1037f2680000p-3, -0x1.50c253f3adb7bp-38}, {0x1.a93ed3c880000p-3, 0x1.6cf1b795f53bdp-38}, \
    {0x1.823c165500000p-3, 0x1.a3c1bb734c63dp-39}, {0x1.5bf406b580000p-3, -0x1.e127023eb6898p-38}, \
    {0x1.365fcb0180000p-3, -0x1.37f4e82bee5a4p-38}, {0x1.1178e82280000p-3, -0x1.b8421cc74be04p-43}, \
    {0x1.da72763800000p-4, 0x1.11a89401fa717p-38}, {0x1.9335e5d600000p-4, -0x1.ad9dd478a8570p-38}, \
    {0x1.4d3115d200000p-4, 0x1.fab1769f42c78p-42}, {0x1.08598b5a00000p-4, -0x1.c5f9775c02641p-40}, \
    {0x1.894aa14a00000p-5, -0x1.32f32ba0b44d0p-43}, {0x1.0415d89e00000p-5, 0x1.d1111c05cf1d7p-39}, \
    {0x1.0205658800000p-6, 0x1.3584749f23a10p-38}, {0, 0}, {-0x1.fc0a8b1000000p-7, 0x1.fe0e183092c59p-42}, \
    {-0x1.f829b0e800000p-6, 0x1.f33fecc1c0fb1p-40}, {-0x1.77458f6400000p-5, 0x1.a460773961abcp-38}, \
    {-0x1.f0a30c0200000p-5, 0x1.d3ab33d066d1dp-38}, {-0x1.341d796200000p-4, 0x1.0b8bdb599f228p-38}, \
    {-0x1.6f0d28ae00000p-4, -0x1.5ad2e6f9266e8p-38}, {-0x1.a926d3a500000p-4, 0x1.4aa726bd0b756p-38}, \
    {-0x1.e27076e300000p-4, 0x1.434685855e000p-38}, {-0x1.0d77e7cd00000p-3, -0x1.1cb2cd2ee2f48p-40}, \
    {-0x1.29552f8200000p-3, 0x1.5b967f4471dfcp-44}, {-0x1.44d2b6cc80000p-3, -0x1.be8f33e9eca88p-38}, \
    {-0x1.5ff3070a80000p-3, 0x1.b0b0de3077d7ep-41}, {-0x1.7ab8902100000p-3, -0x1.b21237c6d65adp-40}, \
    {-0x1.9525a9cf80000p-3, 0x1.d4a5c4df67c56p-38}, {-0x1.af3c94e800000p-3, -0x1.7fe5b19cc0327p-40}, \
    {-0x1.c8ff7c7980000p-3, -0x1.4d10d612ec0f8p-38}, {-0x1.e27076e280000p-3, -0x1.7972f4f543fffp-38}, \
    {-0x1.fb9186d600000p-3, 0x1.c1d572aab993dp-39}, {-0x1.0a324e2740000p-2, 0x1.bc728230217fap-40}, \
    {-0x1.1675cabac0000p-2, 0x1.67c7f18ce0aa4p-40}, {-0x1.22941fbd00000p-2, 0x1.0d34bb7af584bp-39}, \
    {-0x1.2e8e2bae00000p-2, -0x1.1d309c2cc91a8p-38}, {-0x1.3a64c55680000p-2, -0x1.45e9c72f35cd7p-38}, \
    {-0x1.4618bc21c0000p-2, -0x1.7b09f42decdedp-40}, {-0x1.51aad872c0000p-2, -0x1.f82d09c93d60dp-38}, \
    {-0x1.5d1bdbf580000p-2, -0x1.394a11b1c1ee4p-43}, {-0x1.686c81e9c0000p-2, 0x1.d6a2777a83dfdp-39}

/* erf(x) / x in x^2, below 1 */
#define ERF_TERMS \
    0x1.20dd750429b6dp+0, 0x1.1ae3a914f7d04p-56, -0x1.812746b0379e7p-2, 0x1.ee12e4c043510p-57, 0x1.ce2f21a042be2p-4, \
    -0x1.b82ce31288b51p-6, 0x1.565bcd0e6a53fp-8, -0x1.c02db40040b85p-11, 0x1.f9a326f9b8981p-14, \
    -0x1.f4d25c3e0b813p-17, 0x1.b9e6c9dc4c2bbp-20, -0x1.5f742ec195eb5p-23, 0x1.fcc57198ce8dbp-27, \
    -0x1.51d711710d451p-30, 0x1.9e6a37972ce51p-34, -0x1.d83a266621962p-38, 0x1.f5efc86d42e8dp-42, \
    -0x1.efdb169dc2294p-46, 0x1.b1e319cdb00aap-50, -0x1.0554d9ba6c1b6p-54

/* erfc(x) exp(x^2) from 0.5 to 4, about the middle of each half unit */
#define ERFC_PIECES \
    {0x1.038d54ea3d834p-1, -0x1.ec21324588113p-55, -0x1.78cdd551ee51ap-2, 0x1.20b8b6eca29a5p-56, \
    0x1.d90093ae10928p-3, -0x1.09e77d40e0239p-3, 0x1.1192f5bd6877dp-4, -0x1.054d68295b244p-5, 0x1.d43a7c7a65ff5p-7, \
    -0x1.8c97dd4ea4809p-8, 0x1.3f81897d0c2fdp-9, -0x1.ec0cf4e35cdf4p-11, 0x1.6b982be9a1433p-12, \
    -0x1.02b16022e00bap-13, 0x1.637261245ea65p-15, -0x1.d8bb2d51ecb6cp-17, 0x1.30d722edc65f4p-18, \
    -0x1.7e2e1ee20bde5p-20, 0x1.ddf85d5157c68p-22, -0x1.1bf8f46960eb9p-23}, {0x1.78a692138767ap-2, \
    0x1.47977151513b5p-63, -0x1.abaacdbfa8b07p-3, 0x1.d70496230610ap-57, 0x1.b56f45eef7e58p-4, \
    -0x1.9b635ac624ad5p-5, 0x1.68a25a6641f26p-6, -0x1.299636d6c5895p-7, 0x1.d1b695aabbee6p-9, \
    -0x1.5b8bc94c61ce7p-10, 0x1.f0fe6fb6130fap-12, -0x1.55c07d22ba6cep-13, 0x1.c570357b30d6ep-15, \
    -0x1.22fc407f216e9p-16, 0x1.6a18d6893d136p-18, -0x1.b5bc783f183fdp-20, 0x1.0170a2a476f91p-21, \
    -0x1.273476d79d105p-23, 0x1.51514ab57214dp-25, -0x1.70992408ca486p-27}, {0x1.23cfc2f1dc7e0p-2, \
    0x1.3b1040fd24002p-57, -0x1.0c3d538446447p-3, -0x1.e70e6ef7287d9p-57, 0x1.c8d0cef0f810dp-5, \
    -0x1.6cb52fe48945fp-6, 0x1.13648a11ffe73p-7, -0x1.8bf716a8eabedp-9, 0x1.106bd5c043331p-10, \
    -0x1.6838884ab6b74p-12, 0x1.cb4c687e54dcap-14, -0x1.1b2912cd4591fp-15, 0x1.5273f3390ebdcp-17, \
    -0x1.88fb2f9628539p-19, 0x1.bc10399376656p-21, -0x1.e91de824ef291p-23, 0x1.06e7d3166cc6cp-24, \
    -0x1.14469648ea1bfp-26, 0x1.21204265a6a32p-28, -0x1.22ff27f8d9ef9p-30}, {0x1.d94446d627932p-3, \
    -0x1.a8198a7e2d5eep-58, -0x1.6a70d2bb37411p-4, 0x1.ffe6c61bff433p-62, 0x1.0615670e25a7bp-5, \
    -0x1.6883f9919a17ap-7, 0x1.da595561f7d33p-9, -0x1.2bd251bb2f029p-10, 0x1.6d7743d3b2803p-12, \
    -0x1.aed7ebc99e2d9p-14, 0x1.ec773cc92981cp-16, -0x1.117a66646667cp-17, 0x1.27af4288385e7p-19, \
    -0x1.37b9a5ad13d44p-21, 0x1.40e796964ba02p-23, -0x1.42fe8b94000b4p-25, 0x1.3e2f8735e9f04p-27, \
    -0x1.332a068ffa2dcp-29, 0x1.27376c217d54ep-31, -0x1.1237a22c1424fp-33}, {0x1.8c9eb68ff27d7p-3, \
    -0x1.bb4e763c24916p-57, -0x1.0305781330099p-4, 0x1.10248e272ddcep-59, 0x1.43b98bac83823p-6, \
    -0x1.84e9ab30e6ab3p-8, 0x1.c2c72fd72763ep-10, -0x1.f99e41ecb0904p-12, 0x1.131bb16125571p-13, \
    -0x1.2312b259675bfp-15, 0x1.2bfb5b0eb9fe9p-17, -0x1.2da329c48f41ep-19, 0x1.2856faaf6003bp-21, \
    -0x1.1ccf9b6190e10p-23, 0x1.0c1603e723e5dp-25, -0x1.eec75415ab0bap-28, 0x1.bffe61faff168p-30, \
    -0x1.8e64f9eb01eb1p-32, 0x1.60b4a16078596p-34, -0x1.2f0fdfa329b15p-36}, {0x1.54a7a08d4bb45p-3, \
    -0x1.6a0d9132d40a8p-61, -0x1.82a8522b868a1p-5, 0x1.b91956c8e53f7p-60, 0x1.a7eddc9ee6425p-7, \
    -0x1.c24b49c47a2c4p-9, 0x1.d085857a17f33p-11, -0x1.d25ebba1c4911p-13, 0x1.c882f0238146dp-15, \
    -0x1.b45d025fa26b3p-17, 0x1.97dd78d735c31p-19, -0x1.753cab5819d85p-21, 0x1.4ec091fd514efp-23, \
    -0x1.268c3c47c5d42p-25, 0x1.fcf8b52068d66p-28, -0x1.b0237dc8c91dep-30, 0x1.68ccfb4680ccdp-32, \
    -0x1.287575be7c3d6p-34, 0x1.e50e0ccd937d8p-37, -0x1.8288b8906c810p-39}, {0x1.2a2af19c14930p-3, \
    -0x1.fa04a06a32586p-57, -0x1.2aa6503acda11p-5, -0x1.1d40a8d072a4ep-62, 0x1.22f0664f3cbf9p-7, \
    -0x1.1434ae05873abp-9, 0x1.fff032a0df889p-12, -0x1.cfcdea1b1f551p-14, 0x1.9b50d0d260d9cp-16, \
    -0x1.65778aad394d4p-18, 0x1.30c2fb3fecb1dp-20, -0x1.fe3e32b3e0b4fp-23, 0x1.a3bee31613954p-25, \
    -0x1.539510e2def15p-27, 0x1.0e5db50ec9a6fp-29, -0x1.a7f254ea2d09bp-32, 0x1.477d23c2d8af3p-34, \
    -0x1.f2cfc875c67c6p-37, 0x1.7a4abbfaa1afdp-39, -0x1.18559f85d7e04p-41}

/* x erfc(x) exp(x^2) in 1/x^2, from 4 up */
#define ERFC_TAIL \
    0x1.20dd750429b6dp-1, 0x1.1ac19deab2348p-57, -0x1.20dd750429b6cp-2, -0x1.946c98faf498cp-56, \
    0x1.b14c2f863e493p-2, -0x1.0ecf9db3b5cd5p+0, 0x1.d9eb53d786bbcp+1, -0x1.0a945b5e04e83p+4, 0x1.6e8b71e493b50p+6, \
    -0x1.29ca444be0a07p+9, 0x1.16ebf49265f3bp+12, -0x1.269397543684fp+15, 0x1.54880f75045bdp+18, \
    -0x1.9a37cb1ef041ap+21, 0x1.df5e4614b47a0p+24, -0x1.f373691dd2434p+27, 0x1.a8cd145b37f40p+30, \
    -0x1.0b79dca5a9749p+33, 0x1.b2303434fb029p+34, -0x1.50a18ba582c3ap+35

/* ln(2 pi) / 2, as a pair */
#define HALF_LN_TWO_PI \
    0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55

/* The coefficients of 1/x^3, 1/x^5, ... in Stirling's series */
#define STIRLING_TERMS \
    -0x1.6c16c16c16c17p-9, 0x1.a01a01a01a01ap-11, -0x1.3813813813814p-11, 0x1.b951e2b18ff23p-11, \
    -0x1.f6ab0d9993c7dp-10, 0x1.a41a41a41a41ap-8, -0x1.e4286cb0f5398p-6, 0x1.6fe96381e0680p-3, \
    -0x1.6476701181f3ap+0, 0x1.ace44322ce006p+3, -0x1.39b2525cccc1bp+7

/* The zeros of lgamma above -17 */
#define LGAMMA_ZEROS \
    {0x1.0000000000000p+0, 0, 0}, {0x1.0000000000000p+1, 0, 0}, {-0x1.3a7fc9600f86cp+1, -0x1.55f64f98af8d0p-55, \
    -0x1.c4b0cd201366ap-110}, {-0x1.5fb410a1bd901p+1, 0x1.a19a96d2e6f85p-54, 0x1.140b4ff4b7d60p-108}, \
    {-0x1.9260dbc9e59afp+1, -0x1.f717cd335a7b3p-53, -0x1.d32a2a65bfd63p-107}, {-0x1.fa471547c2fe5p+1, \
    -0x1.70d4561291237p-56, 0x1.9e6fadbbc171ap-111}, {-0x1.0284e78599581p+2, 0x1.e78c1e9e43cfep-53, \
    -0x1.2ac17bfd6be92p-108}, {-0x1.3f7577a6eeafdp+2, 0x1.5de5eab7f12cfp-53, -0x1.4075f5e0494a2p-110}, \
    {-0x1.4086a57f0b6d9p+2, -0x1.95262b72ca9cap-55, -0x1.bd98d5e0861aap-109}, {-0x1.7fe92f591f40dp+2, \
    -0x1.7dd4ed62cbd32p-52, 0x1.2071c071a2146p-108}, {-0x1.8016b25897c8dp+2, 0x1.27e0f49a4ba72p-54, \
    -0x1.72e1ab15a4d03p-110}, {-0x1.bffcbf76b86f0p+2, 0x1.853b29347b806p-57, -0x1.0fa018051dd41p-111}, \
    {-0x1.c0033fdedfe1fp+2, 0x1.20bb7d2324678p-52, 0x1.f5536678d69d3p-106}, {-0x1.ffff97f8159cfp+2, \
    -0x1.e54f415a91586p-55, -0x1.53a5d106f9a3ep-109}, {-0x1.000034028b3f9p+3, -0x1.f60cb3cec1cedp-52, \
    0x1.ea26620d6b1cap-106}, {-0x1.1ffffa3884bd0p+3, -0x1.ff90c9d2ae925p-53, 0x1.30c0efef78c04p-107}, \
    {-0x1.200005c7768fbp+3, -0x1.b5b610ffb70d4p-54, -0x1.deb7ad09ec5eap-108}, {-0x1.3fffff6c0d7c0p+3, \
    0x1.197cea8c42d7dp-51, 0x1.7072c5a292198p-105}, {-0x1.40000093f2777p+3, -0x1.927b45d95e154p-52, \
    -0x1.0780c21b6e452p-106}, {-0x1.5ffffff28cdd4p+3, 0x1.c9924a65aa486p-53, -0x1.8d05a4e458063p-108}, \
    {-0x1.6000000d7322ap+3, -0x1.8aecb2d37ff52p-51, -0x1.c97d472001b98p-109}, {-0x1.7ffffffee1127p+3, \
    -0x1.ce1f7906b30f5p-54, 0x1.b43a13e31b9dfp-111}, {-0x1.800000011eed9p+3, 0x1.19d5307e1fb5ep-53, \
    0x1.8f0dbe4153150p-109}, {-0x1.9fffffffe9edcp+3, 0x1.84f40342d001cp-51, 0x1.50556e5aede66p-105}, \
    {-0x1.a000000016124p+3, -0x1.84e03341ee8ddp-51, 0x1.f8391fef50bd4p-105}, {-0x1.bffffffffe6c7p+3, \
    0x1.d2a30f3dae0fbp-51, 0x1.774491db8dc05p-107}, {-0x1.c000000001939p+3, -0x1.d2a2f4a73af63p-51, \
    0x1.1ce11583b5fc3p-105}, {-0x1.dfffffffffe52p+3, 0x1.fcf9ccfd8867ep-51, 0x1.1c0ec5919506cp-105}, \
    {-0x1.e0000000001aep+3, -0x1.fcf9ccde87210p-51, -0x1.f0bd3dc636171p-105}, {-0x1.fffffffffffe5p+3, \
    -0x1.80c18cc43ea26p-53, 0x1.8d1b2eec9d961p-108}, {-0x1.000000000000dp+4, -0x1.cfe7ce6768509p-50, \
    -0x1.7f27723e2ef9fp-105}, {-0x1.0ffffffffffffp+4, -0x1.ab4e23f3d49f1p-51, 0x1.dcafbae8ffbabp-107}
