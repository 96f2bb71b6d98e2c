# The default run, and the real data that has to be downloaded, unless the folder named by WHEREDIFF_DATA holds it.
parts: [paper, talk, cohort, mri]

paper:
  scenes:
    # Images: Landsat 7, courtesy of the U.S. Geological Survey. Masks: Wu, Du and Zhang 2014; Chen et al. 2020 (MIT).
    taizhou:
      address: https://raw.githubusercontent.com/ChenHongruixuan/ChangeDetectionRepository/2806ab9bfce9a8e4ab62bee135d0df797ec8d597/Dataset/Landsat/Taizhou/
      sha256:
        2000TM: 8ff595b88f4c97c42dbf8910ce5033d638006d9e5d55d3e60cc0a74455f66f05
        2003TM: df1533574d725d21c571ad4a08c390513360f7e7836196f9e279382744db8c5c
        change.bmp: 8a6093e8970fb35f5367e5ccfd9404d3c9f2a956c047e7c595a74a026aa02c07
        unchanged.bmp: 80f2adc0c0f6cab3bf0ceacaa50d08aa4f0aec9bb4691b7d44dcee3f5f5ae646
      compare: {block: 2, exponent: 0.3333333333333333, resamples: 10, match_brightness: true, batch: 250000}

mri:
  # One brain from the test data of TractoR, by Jon Clayden (GPL-2).
  brain:
    address: https://raw.githubusercontent.com/tractor/tractor/0c4ae2e49a3b99b3d02aac2bfb2cb264ae394c29/tests/data/session/tractor/diffusion/
    sha256:
      dti_FA.nii.gz: bbe0be91b72edc4d970707ae18f5d1e16fe7e9cf641f2517e6384f5c09160d93
      dti_MD.nii.gz: 02ee7f622db8c855f6a91bc48983e1b32d94bdd609e45e16c3a1b8f0ff869200
      dti_eigvec1.nii.gz: 29c6e08efe2ff1c2bb9ba4a45d393541a836e4ba34b1836db6e1e2c33d94d650

cohort:
  subjects_per_job: 10
  # 20 subjects of the FlowCAP AML set (Aghaeepour et al. 2013; FlowRepository FR-FCM-ZZYA), from CytoDx (GPL-2).
  aml:
    address: https://raw.githubusercontent.com/hzc363/CytoDx/56dca19041856ee3c05288c29c53c03a513e7f3f/inst/extdata/
    sha256:
      fcs_info.csv: 72e8b3f2051b342d14974ca68b231df1cf0d5f8d635a14c7c25c6b113c6fbb49
      sample1.fcs: 8f098c1c979f41e5960ec512873ebfce48cf5c52156c4b2df75cadec4746aad0
      sample2.fcs: b12d29355f700af5d1957a563f8e6672c46a3e18f944b73f101c7874f2a4aac6
      sample3.fcs: fd9433f11840cde23337811241cfc7ee64844f09df69b1ae8716a7a950094420
      sample4.fcs: f875d8d15e8b2a5ff5cf82e29f33d3bbca268df538bdbd5ece16ad71f20c4fe1
      sample5.fcs: 5a98879658a984af3de54948e9cbd056fec9e4479b434ac66f21fff0f557dc46
      sample6.fcs: 582c3611bcd31d0a3841bad7af8d2d0d77cd4d8d3b85c1e577da694648bfd537
      sample7.fcs: 9e04fd20424c2111c70cda61a7860e892cdaa44d64b028d5167e5c21bc1cd752
      sample8.fcs: f826a6311a5bd9981888505ef326e4cc7ab47e90491dfc28bc1264c67c692d9e
      sample9.fcs: aef2056144f5e90a7f52466cb729e5fec49285309f7443f07117dd7d87082ce8
      sample10.fcs: ca6a236d41ab70bfab5ef0c0cb3ef71aee21130a936e2fcc945a637c183ecf54
      sample11.fcs: e9843d6e65f4fb0a18cdf1b5e2d70caad8ae834f1b0b366ef382e885320c41eb
      sample12.fcs: 3cb9fc23bda2e8ca68ce095c5640a273ee106e633628361207935f93d32a296b
      sample13.fcs: 181449a1e50fef6785c743cdb4f2ccb7707ca188575a12cdc3bf13e22182f070
      sample14.fcs: f9e098a2c353477f7a5aac9abba21861bbe5f2b05d2af8b07a39b4f6335af53e
      sample15.fcs: 293aa577af5013c9b0a78ba7a9643937e03e538d1b21e2f06b3fe5638a45389e
      sample16.fcs: d8f5d4fa6ffd1eab7d9d772d28c6d10c35b430d498219279f5981aeec7eaef0e
      sample17.fcs: 0ef52de2d6d74f095e913696b854c3062617a951b5ac975d797a55b2899b6617
      sample18.fcs: 44c82f1436cd8a9c6a98ab0a273eefeee683d69fde1f39a7f640dceeee64040c
      sample19.fcs: d3bea5bcd4accece561454e7daaf5662ff934cbef5520f2784c1c6f7bc439263
      sample20.fcs: b6faf51ee322cc0fd76a04c4547ee2089c80c8816e0e15e1e001321c1a331da9
