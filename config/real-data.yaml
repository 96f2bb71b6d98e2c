# The default run, and the real data that has to be downloaded, unless the folder named by WHEREDIFF_DATA holds it.
parts: [paper, talk, mri]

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
